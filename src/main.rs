mod error; mod keyword; mod model; mod queue; mod time; mod wire; mod worker; mod exchange;
fn main(){}
