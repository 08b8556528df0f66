//! What the cases of one variant share while they run, and how their results are completed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::mask::Mask;
use a2alab_chaos::TrialTaps;
use a2alab_check::report::{Millis, Run};
use a2alab_http::Settings;
use a2alab_proxy::SharedRecording;
use a2alab_replay::Matching;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, parse_address};
use a2alab_services::{CallLog, Taps};
use tokio::sync::RwLock;

use crate::loaded::LoadedSuite;
use crate::matrix::MatrixVariant;
use crate::recordings::SuiteRecordings;
use crate::report::{BaselineCoverage, CaseOutcome, CaseResult, Mismatch};
use crate::secrets;
use crate::services::{Interceptors, Services};

/// One variant of one suite, and all that is needed to start it.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub suite: &'a LoadedSuite,
    pub matrix: &'a MatrixVariant,
    pub recordings: &'a SuiteRecordings,
}

/// One variant of one suite, while it runs. Dropping it kills its services.
pub(crate) struct VariantRun<'a> {
    pub suite: &'a LoadedSuite,
    pub variant: &'a MatrixVariant,
    pub recordings: &'a SuiteRecordings,
    pub services: Services<'a>,
    /// The calls that pass the taps between the services.
    pub call_log: CallLog,
    /// It is in the taps only if there are to be trials.
    pub trial_taps: Arc<TrialTaps>,
    /// How the requests to each service are compared with recorded ones.
    pub matching: HashMap<String, Matching>,
    pub folder: PathBuf,
    /// How the agent under test is reached.
    pub settings: Settings,
    /// Hides the secrets of the suite in what is reported.
    pub mask: Mask,
    pub interrupt: Interrupt,
    /// Each case holds this. One that restarts a service or reads a journal holds it exclusively.
    pub services_lock: RwLock<()>,
}

impl<'a> VariantRun<'a> {
    /// Gives the services their ports and opens their taps, but starts none of them.
    ///
    /// The homes, logs and captures go into `folder`, which no other run may use.
    pub async fn prepare(
        variant: Variant<'a>,
        folder: &Path,
        reach: &Settings,
        has_trials: bool,
        interrupt: &Interrupt,
    ) -> Result<Self, Problem> {
        let Variant {
            suite,
            matrix,
            recordings,
        } = variant;
        std::fs::create_dir_all(folder).map_err(|error| Problem::cannot_write(folder, &error))?;
        let variables = suite.variables(matrix);
        let secrets = secrets::collect(suite, &variables, &reach.credentials);
        let (recording, record_loop) = SharedRecording::new();
        let call_log = CallLog::start(&recording, record_loop);
        let mut services =
            Services::prepare(suite, variables.clone(), folder, &secrets.mask, &recording).await?;
        services.is_replaying = !recordings.is_recording;
        let mut settings = agent_settings(variant, reach, &services)?;
        let sure_secrets = secrets
            .of_environment
            .iter()
            .cloned()
            .chain(settings.credentials.secrets());
        let sure_secrets: Mask = sure_secrets.collect();
        settings.credentials.known_to_agent = secrets.of_environment;

        let trial_taps = Arc::<TrialTaps>::default();
        let mut interceptors = Interceptors::new();
        let mut all_matching = HashMap::new();
        for (name, service) in &suite.file.services {
            let matching = Matching {
                ignored: suite.ignored_by(service)?,
                secrets: sure_secrets.clone(),
            };
            let in_taps = interceptors.entry(name.clone()).or_default();
            if has_trials {
                in_taps.push(trial_taps.clone());
            }
            in_taps.extend(recordings.open(suite, name, &variables, &matching)?);
            all_matching.insert(name.clone(), matching);
        }
        let taps = Taps::new(&recording, &settings).keeping_grpc();
        services.open_taps(taps, &interceptors).await?;
        if services.has_tap(|_, _| true) {
            let name = suite.agent_service(&services.variables).unwrap_or("agent");
            settings.service = Some(recording.service(name));
        }
        Ok(Self {
            suite,
            variant: matrix,
            recordings,
            services,
            call_log,
            trial_taps,
            matching: all_matching,
            folder: folder.to_owned(),
            settings,
            mask: secrets.mask,
            interrupt: interrupt.clone(),
            services_lock: RwLock::new(()),
        })
    }

    /// Starts the services, unless the user interrupts. Returns what went wrong, the likely cause first.
    pub async fn start(&self) -> Vec<Mismatch> {
        let started = tokio::select! {
            biased;
            () = self.interrupt.wait() => Ok(()),
            started = self.services.start_all() => started,
        };
        let mut failures = self.recordings.take_misses();
        failures.extend(started.err());
        failures
    }

    /// Asks the services to exit, unless the user has interrupted.
    pub async fn stop(self) {
        tokio::select! {
            biased;
            () = self.interrupt.wait() => {}
            () = self.services.stop() => {}
        }
    }

    /// Returns `text` with every credential masked.
    pub fn masked(&self, text: &str) -> String {
        a2alab_check::masked(&self.mask.text(text))
    }

    /// Adds the suite's lines and the services' logs to a result, and masks its credentials.
    pub fn finish_result(&self, mut result: CaseResult) -> CaseResult {
        if result.outcome == CaseOutcome::Fail {
            result.logs = self.services.logs();
        }
        for failure in &mut result.failures {
            failure.source = self.suite.source_line(failure.line).to_owned();
        }
        self.mask_credentials(&mut result);
        result
    }

    fn mask_credentials(&self, result: &mut CaseResult) {
        let failure_texts = result.failures.iter_mut().flat_map(|failure| {
            [
                &mut failure.source,
                &mut failure.expected,
                &mut failure.actual,
            ]
        });

        for text in failure_texts.chain(&mut result.notes) {
            *text = self.masked(text);
        }
        if let Some(reply) = &mut result.last_reply {
            self.mask_reply(reply);
        }
    }

    /// Masks the texts of a reply that a report shows.
    fn mask_reply(&self, reply: &mut Run) {
        let has_secret = |text: &str| self.mask.text(text) != text;
        for finding in &mut reply.findings {
            finding.message = self.masked(&finding.message);
            // An excerpt may cut a secret, which then cannot be recognised.
            let answer = &reply.answer;
            finding
                .excerpts
                .retain(|excerpt| !has_secret(answer) && !has_secret(&excerpt.text));
        }
        let optional = [
            &mut reply.message,
            &mut reply.status_message,
            &mut reply.text_before_failure,
        ];
        for text in optional.into_iter().flatten().chain([&mut reply.answer]) {
            *text = self.masked(text);
        }
    }
}

/// Adds the suite's address and token, and the variant's protocol, to the command line's settings.
fn agent_settings(
    variant: Variant<'_>,
    reach: &Settings,
    services: &Services<'_>,
) -> Result<Settings, Problem> {
    let suite = variant.suite;
    let line = suite.file.agent.as_ref().map_or(1, |agent| agent.line);
    let address = services
        .agent_address()
        .map_err(|error| suite.error_at(line, error))?;
    let address =
        parse_address(&address).map_err(|problem| suite.error_at(line, problem.message))?;
    let mut settings = Settings {
        address,
        version: variant.matrix.version.or(reach.version),
        binding: variant.matrix.binding,
        protocol: suite.file.protocol.or(reach.protocol),
        model: suite.file.model.clone().or(reach.model.clone()),
        ..reach.clone()
    };
    if let Some(token) = &suite.file.token
        && let Ok(token) = services.variables.fill(token)
    {
        settings.credentials.token = Some(token);
    }
    Ok(settings)
}

/// Makes the result of a case that has not been played, which counts as skipped.
pub(crate) fn new_result(
    suite: &LoadedSuite,
    variant: &MatrixVariant,
    name: &str,
    line: u32,
) -> CaseResult {
    CaseResult {
        suite: suite.path.display().to_string(),
        line,
        name: name.to_owned(),
        variant: variant.label(),
        outcome: CaseOutcome::Skip,
        attempts: 0,
        passes: 0,
        duration: Millis(Duration::ZERO),
        known_failure: None,
        failures: Vec::new(),
        notes: Vec::new(),
        capture: None,
        logs: Vec::new(),
        last_reply: None,
        baseline_coverage: BaselineCoverage::default(),
        has_a_miss: false,
        has_a_script_gap: false,
    }
}
