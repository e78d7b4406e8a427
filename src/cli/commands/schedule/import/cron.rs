//! What cron on this machine gives a user's jobs, whatever the importer's own folder, zone and variables are.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nix::unistd::{User, geteuid};

use super::mail::{Mail, mark};
use crate::cli::background::own_path;
use crate::cli::recording::title_of;
use crate::cli::session::variable;
use crate::error::{Error, Result, quoted};
use crate::exchange::crontab::{Assignments, Crontab, Job, assignment};
use crate::model::{Command, Name, NewTask, Template, Umask};
use crate::queue::{NewSchedule, Queue, this_host};
use crate::render::shell::command_line;
use crate::repository::Repository;
use crate::secrets::{Variables, is_claimqs};
use crate::time::{Recurrence, Timing, Zone};
use crate::worker::find_program;

/// cron takes the machine's locale and variables from these files, where they exist.
const MACHINE_VARIABLES: [&str; 3] = [
    "/etc/environment",
    "/etc/locale.conf",
    "/etc/default/locale",
];

pub struct Cron {
    pub user: String,
    /// What a job has unless the crontab sets it.
    defaults: Assignments,
}

/// The line for the crontab that keeps a worker running.
pub struct WorkerLine {
    pub text: String,
    /// What else the user must see to, or know, before the line can be used.
    pub needs: Vec<&'static str>,
}

impl Cron {
    pub fn of_this_user() -> Result<Self> {
        let Ok(Some(user)) = User::from_uid(geteuid()) else {
            return Err(Error::invalid(
                "this Unix user has no name or home folder, as cron's users do",
            )
            .hint("run the import as the user whose crontab it is"));
        };
        let mut defaults = Assignments::new();
        let mut set = |name: &str, value: &str| defaults.insert(name.into(), value.into());
        set("PATH", "/usr/bin:/bin");
        for path in MACHINE_VARIABLES {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            let lines = text.lines().filter(|line| !line.trim().starts_with('#'));
            let lines = lines.map(|line| line.trim_start_matches("export "));
            lines
                .filter_map(assignment)
                .for_each(|(name, value)| _ = set(name, value));
        }
        set("SHELL", "/bin/sh");
        set("HOME", &user.dir.to_string_lossy());
        Ok(Self {
            user: user.name,
            defaults,
        })
    }

    fn setting<'a>(&'a self, job: &'a Job, name: &str) -> &'a str {
        let default = self.defaults.get(name).map(String::as_str);
        job.setting(name).or(default).unwrap_or_default()
    }

    /// A crontab cannot change the user's name, and the worker sets claimq's own variables.
    fn variables(&self, job: &Job) -> Assignments {
        let mut variables = self.defaults.clone();
        variables.extend(job.variables.clone());
        variables.extend(["LOGNAME", "USER"].map(|name| (name.to_owned(), self.user.clone())));
        variables.retain(|name, _| !is_claimqs(name.as_ref()));
        variables
    }

    pub fn environment(&self, job: &Job) -> Variables {
        let variables = self.variables(job).into_iter();
        Variables::from_iter(variables.map(|(name, value)| (name.into(), value.into())))
    }

    pub fn folder(&self, job: &Job) -> String {
        let home = Path::new("/").join(self.setting(job, "HOME"));
        home.display().to_string()
    }

    /// Read as a user's crontab, each of its jobs would run a user's name as a program.
    pub fn refuse_system_crontab(&self, crontab: &Crontab, path: &Path) -> Result<()> {
        let user_of = |job: &Job| User::from_name(job.user_column()?).ok()?;
        let is_program = |job: &Job, user: &User| {
            let search_path = Some(self.setting(job, "PATH").as_ref());
            find_program(user.name.as_ref(), search_path, Path::new("/")).is_some()
        };
        // Users such as `backup` and `git` have the names of programs, so one such line proves nothing.
        let all_name_users = crontab.jobs.iter().all(|job| user_of(job).is_some());
        let is_in_etc = path == Path::new("/etc/crontab") || path.starts_with("/etc/cron.d");
        for job in &crontab.jobs {
            if let Some(user) = user_of(job)
                && (is_in_etc
                    || ((all_name_users || user.uid.is_root()) && !is_program(job, &user)))
            {
                let name = quoted(&user.name);
                return Err(Error::invalid(format!(
                    "{name} is a user, so this seems to be a system crontab, and not one user's"
                ))
                .at_line(job.line)
                .hint("remove the user column, and import each user's lines as that user"));
            }
        }
        Ok(())
    }

    /// Returns a schedule for each job, which still lacks its saved environment.
    pub fn schedules(&self, jobs: &[Job]) -> Result<Vec<NewSchedule>> {
        let mut uses = HashMap::new();
        let schedule = |job: &Job| {
            let name = self.name(job);
            let name = match uses
                .entry(name.clone())
                .and_modify(|n| *n += 1)
                .or_insert(1)
            {
                1 => name,
                repeat => format!("{name}-{repeat}"),
            };
            let schedule = self.schedule(Name::trusted(name), job);
            schedule.map_err(|error| error.at_line(job.line))
        };
        jobs.iter().map(schedule).collect()
    }

    /// The name is how a later import knows the job, so the recipe must not change. The same line may
    /// be in the crontabs of several users and hosts that share a queue.
    fn name(&self, job: &Job) -> String {
        let whose = format!("{}\n{}\n{}", self.user, this_host(), job.text);
        format!("{}-{}", job.subject(), mark(&whose))
    }

    fn schedule(&self, name: Name, job: &Job) -> Result<NewSchedule> {
        let (mail, mut env) = (Mail::of(job)?, self.variables(job));
        env.retain(|name, _| Command::always_records(name));
        let command = Command {
            argv: [self.setting(job, "SHELL"), "-c", &job.command]
                .map(str::to_owned)
                .into(),
            cwd: self.folder(job),
            host: Some(this_host()),
            env,
            timeout: None,
            umask: Umask::default(),
            stdin: job.stdin.clone(),
            spares_leftovers: true,
        };
        let task = NewTask {
            title: Some(title_of(job.command.trim())?),
            lane: Some(Name::trusted("cron")),
            tags: Vec::from_iter(mail.tag()),
            max_retries: Some(0),
            command: Some(command),
            ..NewTask::default()
        };
        Ok(NewSchedule {
            name,
            recurrence: Recurrence {
                timing: Timing::Cron(job.cron.clone()),
                zone: match job.setting("CRON_TZ") {
                    Some(zone) => zone.to_owned(),
                    None => Zone::name_of_machines().ok_or_else(|| {
                        Error::invalid("this machine's time zone has no name")
                            .hint("name the zone above this line of the crontab, like CRON_TZ=Europe/Berlin")
                    })?,
                },
            },
            template: Template { task, due_in: None },
            plan: None,
            overlap: false,
            report_output: !job.mails_only_failures && !matches!(mail, Mail::Off),
            expect: None,
            keep: None,
        })
    }

    /// The line goes at the end of the crontab, where it is given `assigned`. It has a slot for each
    /// of the caller's schedules that can run here, so that no job waits for another.
    pub fn worker_line(&self, queue: &Queue, assigned: &Assignments) -> Result<WorkerLine> {
        let (mut words, mut needs) = (vec![own_path()?.into_os_string()], Vec::new());
        words.extend(["work", "--commands", "--start", "-j"].map(OsString::from));
        words.push(slots_needed(queue)?.to_string().into());
        if !self.finds(queue, assigned) {
            words.extend(["--db".into(), queue.location().without_password()]);
        }
        if queue.others_can_write()? {
            words.extend(["--trust", "me"].map(OsString::from));
            needs
                .push("Others can write this queue, and --trust me lets them all run code as you.");
        }
        if queue.is_remote() {
            needs.push("cron has none of your PG variables. Put any password in ~/.pgpass.");
        }
        let key_file = variable("CLAIMQ_KEY_FILE").and_then(|path| std::path::absolute(path).ok());
        let mut line = command_line(&words);
        if variable("CLAIMQ_KEY").is_some() {
            needs.push(
                "The worker needs your key: put the key in a file, and set \
                 CLAIMQ_KEY_FILE above the worker's line in the crontab.",
            );
        } else if let Some(path) = key_file {
            line = format!("CLAIMQ_KEY_FILE={} {line}", command_line(&[path]));
        }
        let text = format!("* * * * * {}", line.replace('%', r"\%"));
        Ok(WorkerLine { text, needs })
    }

    /// Whether claimq would come upon `queue` under cron with no `--db`.
    fn finds(&self, queue: &Queue, assigned: &Assignments) -> bool {
        let value = |name| assigned.get(name).or(self.defaults.get(name));
        let home = Path::new(value("HOME").map_or("/", String::as_str));
        let data = value("XDG_DATA_HOME").map_or(home.join(".local/share"), PathBuf::from);
        let found = Repository::with_queue_for(home)
            .unwrap_or_default()
            .map(|repository| repository.queue());
        let named = value("CLAIMQ_DB").map(|path| home.join(path));
        let path = named.or(found).unwrap_or(data.join("claimq/queue.db"));
        (path.canonicalize()).is_ok_and(|path| Some(&*path) == queue.location().file())
    }
}

fn slots_needed(queue: &Queue) -> Result<usize> {
    let (caller, here) = (queue.whoami()?.caller, Some(this_host()));
    let schedules = queue
        .schedules()?
        .into_iter()
        .map(|summary| summary.schedule);
    let own = schedules.filter(|schedule| schedule.creator == caller);
    let commands = own.filter_map(|schedule| schedule.template.task.command);
    let runs_here = |command: &Command| command.host.is_none() || command.host == here;
    Ok(commands.filter(runs_here).count().max(1))
}
