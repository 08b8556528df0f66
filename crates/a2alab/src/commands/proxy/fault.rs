//! The flags that make the proxy break the calls to one service.

use std::num::NonZeroUsize;
use std::sync::Arc;

use a2alab_chaos::{Fault, FaultInjector, Target};
use a2alab_http::intercept::Interceptor;
use a2alab_runner::Problem;
use clap::Args;

use crate::args::fault_parser;
use crate::console::note;

#[derive(Args)]
#[command(next_help_heading = "A fault, as `chaos` injects it")]
pub struct FaultArgs {
    /// Put this fault into each call to a model, a tool or an agent that it fits
    ///
    /// The next try of a broken call passes, unless the fault hits every try. A fault that keeps
    /// half of a reply waits for all of it first.
    #[arg(long, value_parser = fault_parser())]
    fault: Option<Fault>,

    /// The service whose calls get it, if there are several
    #[arg(long, value_name = "NAME", requires = "fault")]
    service: Option<String>,

    /// Put it only into the Nth call to that service; handshakes, lists and polls do not count
    #[arg(long, value_name = "N", requires = "fault")]
    call: Option<NonZeroUsize>,
}

impl FaultArgs {
    /// Returns what every tap is to have. `services` are the names that a fault can go to; a lone
    /// agent has none.
    pub fn interceptors(&self, services: &[&str]) -> Result<Vec<Arc<dyn Interceptor>>, Problem> {
        let Some(fault) = self.fault else {
            return Ok(Vec::new());
        };
        let service = match (self.service.as_deref(), services) {
            (None, []) => None,
            (None, [only]) => Some(*only),
            (Some(name), _) if services.contains(&name) => Some(name),
            (_, []) => return Err(Problem::new("no service has a name", "leave out --service")),
            (given, _) => {
                let message = match given {
                    Some(name) => format!("there is no service \"{name}\""),
                    None => "--fault needs --service, since there are several".to_owned(),
                };
                return Err(Problem::new(
                    message,
                    format_args!("name one of {}", services.join(", ")),
                ));
            }
        };
        let (target, calls) = match self.call {
            Some(number) => (Target::Number(number.get()), format!("call {number}")),
            None => (Target::Every, "each call".to_owned()),
        };
        note(&format!(
            "{calls} to {} gets {fault} if that fits it: {}",
            service.unwrap_or("the agent"),
            fault.described()
        ));
        let injector = FaultInjector::new(
            fault,
            service.map(str::to_owned),
            target,
            Default::default(),
        );
        Ok(vec![Arc::new(injector)])
    }
}
