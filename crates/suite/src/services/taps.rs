//! The taps between the services of one variant.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_http::intercept::Interceptor;
use a2alab_runner::Problem;
use a2alab_services::{TapTarget, Taps};

use super::slot::ServiceSlot;
use crate::variables::Variables;

/// What stands in the taps in front of each service.
pub(crate) type Interceptors = HashMap<String, Vec<Arc<dyn Interceptor>>>;

/// A tap for each service that is given another's URL. Dropping this closes them.
#[derive(Default)]
pub(super) struct ServiceTaps {
    _taps: Option<Taps>,
    routes: Vec<TapRoute>,
}

struct TapRoute {
    caller: String,
    service: String,
    /// What the caller gets for `${NAME.url}`.
    url: String,
}

impl ServiceTaps {
    /// Opens a tap for each of the `pairs` of a caller and a service.
    pub async fn open(
        mut taps: Taps,
        pairs: &[(&str, &str)],
        slots: &[ServiceSlot],
        interceptors: &Interceptors,
    ) -> Result<Self, Problem> {
        let mut routes = Vec::new();
        for slot in slots {
            let target: TapTarget = slot.url().parse().expect("a service's URL is valid");
            for (caller, _) in pairs.iter().filter(|(_, service)| *service == slot.name) {
                let caller = caller.to_string();
                let interceptors = interceptors.get(&slot.name).cloned().unwrap_or_default();
                let opened = taps.open(
                    &slot.name,
                    &target,
                    Arc::new(caller.clone().into()),
                    interceptors,
                );
                let tap_url = opened.await?;
                routes.push(TapRoute {
                    caller,
                    service: slot.name.clone(),
                    url: target.through(&tap_url),
                });
            }
        }
        Ok(Self {
            _taps: Some(taps),
            routes,
        })
    }

    /// Lists the caller and the service of each tap.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.routes
            .iter()
            .map(|route| (&*route.caller, &*route.service))
    }

    /// Returns `variables` as `caller` gets them, with the URLs of its own taps.
    pub fn variables_of(&self, caller: &str, variables: &Variables) -> Variables {
        let mut variables = variables.clone();
        for route in self.routes.iter().filter(|route| route.caller == caller) {
            variables.set(format!("{}.url", route.service), &route.url);
        }
        variables
    }
}
