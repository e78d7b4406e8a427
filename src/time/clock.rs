//! Where the queue reads the time.

use super::Timestamp;

#[derive(Clone, Debug, Default)]
pub enum Clock {
    #[default]
    System,
    /// Moved by hand. It is compiled into unit tests only, so the shipped binary cannot be told the time.
    #[cfg(test)]
    Manual(std::sync::Arc<std::sync::Mutex<Timestamp>>),
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            Self::System => Timestamp::now(),
            #[cfg(test)]
            Self::Manual(now) => *now.lock().unwrap(),
        }
    }
}

#[cfg(test)]
impl Clock {
    pub fn manual(start: Timestamp) -> Self {
        Self::Manual(std::sync::Arc::new(start.into()))
    }

    pub fn set(&self, to: Timestamp) {
        let Self::Manual(now) = self else { panic!("the system clock cannot be set") };
        *now.lock().unwrap() = to;
    }
}
