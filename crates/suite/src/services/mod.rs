//! The services of one variant: their ports and homes, and their lives.

mod command;
mod mocks;
mod process;

use std::cell::RefCell;
use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use a2alab_http::Server;
use command::POLL_INTERVAL;
use mocks::Journal;
use process::{Process, read_log};

use super::Plan;
use super::report::{Log, Mismatch};
use super::variables::Variables;

const HOST: &str = "127.0.0.1";
const STOP_GRACE: Duration = Duration::from_secs(2);
const LOG_LINES: usize = 15;

/// Dropping it stops them all.
pub struct Services<'a> {
    plan: &'a Plan,
    pub variables: Variables,
    places: Vec<Place>,
    lives: RefCell<Vec<Life>>,
}

struct Place {
    name: String,
    line: u32,
    port: u16,
    home: PathBuf,
    log: PathBuf,
}

enum Life {
    /// Holds the port until the service takes it.
    Reserved(#[expect(dead_code)] TcpListener),
    Stopped,
    Command(Process),
    Mock(#[expect(dead_code)] Server, Option<Journal>),
}

impl Place {
    fn url(&self) -> String {
        format!("http://{HOST}:{}", self.port)
    }
}

impl<'a> Services<'a> {
    /// Every service gets its port first, so that two can know of each other.
    pub fn prepare(plan: &'a Plan, mut variables: Variables, folder: &Path) -> io::Result<Self> {
        let (mut places, mut lives) = (Vec::new(), Vec::new());
        for (name, service) in &plan.suite.services {
            let (listener, home) = (
                TcpListener::bind((HOST, 0))?,
                folder.join("homes").join(name),
            );
            std::fs::create_dir_all(&home)?;
            let (port, log) = (
                listener.local_addr()?.port(),
                folder.join(format!("{name}.log")),
            );
            let place = Place {
                name: name.clone(),
                line: service.line,
                port,
                home,
                log,
            };
            variables.set(format!("{name}.url"), place.url());
            variables.set(format!("{name}.port"), port);
            variables.set(format!("{name}.home"), place.home.display());
            places.push(place);
            lives.push(Life::Reserved(listener));
        }
        Ok(Self {
            plan,
            variables,
            places,
            lives: RefCell::new(lives),
        })
    }

    pub async fn start_all(&self) -> Result<(), Mismatch> {
        for place in &self.places {
            self.restart(&place.name).await?;
        }
        Ok(())
    }

    /// Kills it if it runs, as a crash would.
    pub async fn restart(&self, name: &str) -> Result<(), Mismatch> {
        let Some((index, _, service)) = self.plan.suite.services.get_full(name) else {
            return Ok(());
        };
        let (
            place,
            Self {
                plan, variables, ..
            },
        ) = (&self.places[index], self);
        self.lives.borrow_mut()[index] = Life::Stopped;
        // A mock's port is free only once the runtime has dropped its task.
        let stopped = Instant::now();
        while TcpListener::bind((HOST, place.port)).is_err() && stopped.elapsed() < STOP_GRACE {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        let life = match service.command {
            Some(_) => command::start(service, place, plan, variables)
                .await
                .map(Life::Command),
            None => {
                let started = mocks::start(service, place.port, plan, variables).await;
                started
                    .map(|(server, journal)| Life::Mock(server, journal))
                    .map_err(|it| format!("{}; {}", it.message, it.help))
            }
        };
        self.lives.borrow_mut()[index] = life.map_err(|why| {
            Mismatch::new(place.line, format!("the service {name}"), "to start", why)
        })?;
        Ok(())
    }

    /// The address of the agent under test.
    pub fn agent(&self) -> Result<String, String> {
        let named = self
            .plan
            .suite
            .agent
            .as_ref()
            .map(|agent| self.variables.fill(agent))
            .transpose()?;
        let place = self
            .places
            .iter()
            .rfind(|place| named.as_ref().is_none_or(|name| *name == place.name));
        Ok(place.map(Place::url).or(named).unwrap_or_default())
    }

    pub fn died(&self) -> Option<Mismatch> {
        self.lives
            .borrow_mut()
            .iter_mut()
            .zip(&self.places)
            .find_map(|(life, place)| {
                let Life::Command(process) = life else {
                    return None;
                };
                let actual = format!("it ended ({})", process.exit_status()?);
                Some(Mismatch::new(
                    place.line,
                    format!("the service {}", place.name),
                    "to keep running",
                    actual,
                ))
            })
    }

    pub fn are_up(&self) -> bool {
        self.died().is_none()
            && !self
                .lives
                .borrow()
                .iter()
                .any(|life| matches!(life, Life::Stopped))
    }

    pub async fn death(&self) -> Mismatch {
        loop {
            match self.died() {
                Some(mismatch) => return mismatch,
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// For each service in order. Only a scripted mock has a journal.
    pub fn journals<T>(&self, read: impl Fn(usize, &Journal) -> T) -> Vec<Option<T>> {
        let read = |(index, life): (usize, &Life)| {
            if let Life::Mock(_, Some(it)) = life {
                Some(read(index, it))
            } else {
                None
            }
        };
        self.lives.borrow().iter().enumerate().map(read).collect()
    }

    pub fn logs(&self) -> Vec<Log> {
        let log = |place: &Place| {
            let text = read_log(&place.log, 0, 4096);
            let lines: Vec<_> = text.lines().collect();
            let tail = Some(lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"))
                .filter(|tail| !tail.trim().is_empty())?;
            Some(Log {
                service: place.name.clone(),
                path: place.log.display().to_string(),
                tail,
            })
        };
        self.places.iter().filter_map(log).collect()
    }

    /// The values of the environment variables that look like credentials.
    pub fn secrets(&self) -> Vec<String> {
        let given = self
            .plan
            .suite
            .services
            .values()
            .flat_map(|service| &service.env);
        let given = given
            .filter_map(|(name, value)| Some((name.clone(), self.variables.fill(value).ok()?)));
        let inherited = std::env::vars_os().map(|(name, value)| {
            (
                name.to_string_lossy().into_owned(),
                value.to_string_lossy().into_owned(),
            )
        });
        given
            .chain(inherited)
            .filter(|(name, _)| a2alab_capture::mask::names_a_credential(name))
            .map(|(_, value)| value)
            .collect()
    }

    /// Asks first, and then kills.
    pub async fn stop(self) {
        let mut lives = self.lives.into_inner();
        let mut processes: Vec<_> = lives
            .iter_mut()
            .filter_map(|it| {
                if let Life::Command(process) = it {
                    Some(process)
                } else {
                    None
                }
            })
            .collect();
        processes.iter().for_each(|process| process.ask_to_stop());
        let asked = Instant::now();
        // Windows has no way to ask.
        while cfg!(unix)
            && asked.elapsed() < STOP_GRACE
            && processes
                .iter_mut()
                .any(|process| process.exit_status().is_none())
        {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
