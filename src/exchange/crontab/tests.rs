mod properties;

use super::*;
use crate::time::{Recurrence, Timestamp, Timing};

fn read(text: impl AsRef<[u8]>) -> Result<Crontab> {
    Crontab::read(Box::new(text.as_ref()), encoding_rs::UTF_8)
}

fn job(line: &str) -> Job {
    read(line).unwrap().jobs.pop().expect(line)
}

#[test]
fn a_variable_is_taken_as_written_and_applies_to_later_lines() {
    let text = "# A=0\nA=1\n@daily one B=2\n  A = ' two '  \nB=$A:~ # kept\n\"C D\"=\nE=\"x\" y\n@daily two";
    let jobs = read(text).unwrap().jobs;
    let variables = |job: &Job| format!("{:?}", job.variables);
    assert_eq!(variables(&jobs[0]), r#"{"A": "1"}"#);
    assert_eq!(
        variables(&jobs[1]),
        r#"{"A": " two ", "B": "$A:~ # kept", "C D": "", "E": "\"x\" y"}"#
    );
    assert_eq!((jobs[0].line, jobs[0].command.as_str()), (3, "one B=2"));
}

#[test]
fn times_keep_the_meaning_that_they_have_for_cron() {
    for (times, cron) in [
        ("@midnight", "0 0 * * *"),
        ("@annually", "0 0 1 1 *"),
        ("05\t04  * JAN,dec Mon-Fri", "5 4 * 1,12 1-5"),
        ("0 0 * * sat-sun", "0 0 * * 6-7"),
        ("0 0 * * Sunday,7", "0 0 * * 0,7"),
        ("*/90 */48 */45 * *", "*/60 */24 */31 * *"),
        ("5/15 1-5/2 * * *", "5-59/15 1-5/2 * * *"),
        ("-7~7 * * * *", "7 * * * *"),
    ] {
        assert_eq!(job(&format!("{times} run")).cron, cron);
    }
    let remarks = job("*/90 * * * * run").remarks;
    assert_eq!(remarks, ["to cron, */90 means only minute 0"]);
}

#[test]
fn the_slots_are_those_of_cron() {
    // The first of January 2027 is a Friday.
    for (times, expected) in [
        ("*/90 * * * *", "01-01T01 01-01T02 01-01T03"),
        ("0 0 2 * mon", "01-02T00 01-04T00 01-11T00"),
        ("0 0 */2 * mon", "01-11T00 01-25T00 02-01T00"),
        ("0 0 1-31/2 * mon", "01-03T00 01-04T00 01-05T00"),
        ("0 0 3,* * mon", "01-02T00 01-03T00 01-04T00"),
        ("0 0 * * 7", "01-03T00 01-10T00 01-17T00"),
        ("0 0 * * 7-7", "01-03T00 01-10T00 01-17T00"),
        ("0 0 * * 0-7", "01-02T00 01-03T00 01-04T00"),
        ("0 0 * * fri-sun", "01-02T00 01-03T00 01-08T00"),
        ("0 0 * * 1-7/3", "01-03T00 01-04T00 01-07T00"),
        ("0 0 * * 2-7/2", "01-02T00 01-05T00 01-07T00"),
        ("0 0 * * */2", "01-02T00 01-03T00 01-05T00"),
        ("0 0 * * */10", "01-03T00 01-10T00 01-17T00"),
        ("0 0 */45 * *", "02-01T00 03-01T00 04-01T00"),
    ] {
        let recurrence = Recurrence {
            timing: Timing::Cron(job(&format!("{times} run")).cron),
            zone: "UTC".to_owned(),
        };
        recurrence.timing.require_steps_within_fields().unwrap();
        let mut time: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
        let slots = [(); 3].map(|()| {
            time = recurrence.first_after(time).unwrap();
            time.to_string()[5..13].to_owned()
        });
        assert_eq!(slots.join(" "), expected, "{times}");
    }
}

#[test]
fn a_percent_sign_starts_the_text_for_stdin() {
    for (written, command, stdin) in [
        (r"date +\%F \n", r"date +%F \n", None),
        ("cat%", "cat", None),
        (r"cat %a%%b\%c\d", "cat ", Some("a\n\nb%c\\d\n")),
        ("echo '5%'%", "echo '5", Some("'\n")),
        (r"echo \\%a\\%", r"echo \\", Some("a\\%\n")),
    ] {
        let job = job(&format!("@daily {written}"));
        assert_eq!((&*job.command, job.stdin.as_deref()), (command, stdin));
    }
    assert!(job("@daily -n quiet").mails_only_failures);
}

#[test]
fn what_no_schedule_can_do_is_left_to_cron() {
    let text = "@reboot up\n\
        * * * * * /opt/claimq --db q work --commands --start -j 2\n\
        0 * * * * cd /srv && claimq status --check || page\n\
        0 0 30 2 * never\n\
        0 22-2 * * * backwards\n\
        @daily claimq submit -- make work\n\
        CLAIMQ_DB=/other\n\
        @daily claimq add Report\n\
        @daily report";
    let crontab = read(text).unwrap();
    let left = Vec::from_iter(crontab.left.iter().map(|left| left.line));
    assert_eq!((left, crontab.jobs.len()), (vec![1, 2, 3, 4, 5, 8], 2));
}

#[test]
fn a_job_is_named_after_the_program_that_does_its_work() {
    for (command, subject) in [
        ("cd /srv && nice -n 10 ./Backup.sh --all", "backup"),
        (
            "TOKEN=secret /usr/bin/python3.11 -u ~/sync_mail.py",
            "sync_mail",
        ),
        ("test -x /bin/a || ( cd / && run-parts x )", "run-parts"),
        ("flock -n /tmp/a.lock timeout 5m bash -c 'poll now'", "poll"),
        ("sleep $((RANDOM \\% 60)); renew >/dev/null 2>&1", "renew"),
        ("> log", "job"),
        ("./größe", "gr-e"),
    ] {
        assert_eq!(job(&format!("@daily {command}")).subject(), subject);
    }
}

#[test]
fn every_line_that_cron_would_refuse_is_named() {
    let lines = [
        "60 * * * * a",
        "* * * * *",
        "* * * * * * a",
        "0 0 L * * a",
        "0 0 * * 5#2 a",
        "*/0 * * * * a",
        "1,,2 * * * * a",
        "@often a",
        "export A=1",
        "CRON_TZ=Mars/Olympus",
        "@daily a\0",
    ];
    let report = read(lines.join("\n")).unwrap_err().message;
    for number in 1..=lines.len() {
        assert!(report.contains(&format!("line {number}: ")), "{report}");
    }
}

#[test]
fn endless_input_is_refused() {
    for byte in [b'#', b'\n'] {
        assert!(Crontab::read(Box::new(std::io::repeat(byte)), encoding_rs::UTF_8).is_err());
    }
    let too_many = read("@daily a\n".repeat(MOST_JOBS + 1)).unwrap_err();
    assert!(too_many.message.contains("more than 1000 jobs"));
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let job = job("\u{feff}A=1\r\n\r\n@daily run\r\n");
    assert_eq!((job.setting("A"), &*job.command), (Some("1"), "run"));
}
