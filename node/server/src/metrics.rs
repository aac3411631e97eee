//! `GET /metrics`, for Prometheus. Requests are counted as they end. The rest is read when it is
//! asked for, and so costs nothing where nobody asks.

use std::time::Duration;

use api::{Done, Error, Kind, stats::Day, tasks::Outcome};
use axum::{
    Extension, Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::get,
};
use http::header::CONTENT_TYPE;
use node::{Actor, Figures, Node};
use prometheus::{
    CounterVec, GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry,
    Result, TEXT_FORMAT, TextEncoder,
};

use crate::call::reply;

pub(crate) const PATH: &str = "/metrics";

const SECONDS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];

/// What is counted of requests. Clones share their counts.
#[derive(Clone)]
pub(crate) struct Metrics {
    requests: IntCounterVec,
    durations: HistogramVec,
    pub dropped_lines: IntCounter,
}

impl Metrics {
    pub(crate) fn new() -> Result<Self> {
        let requests = named("http_requests_total", "Requests that have ended.");
        let durations = named("http_request_duration_seconds", "Time until the reply began.");
        let durations = HistogramOpts::from(durations).buckets(SECONDS.into());
        let dropped = named("access_log_dropped_total", "Lines that the access log has lost.");
        Ok(Self {
            requests: IntCounterVec::new(requests, &["method", "route", "status"])?,
            durations: HistogramVec::new(durations, &["route"])?,
            dropped_lines: IntCounter::with_opts(dropped)?,
        })
    }

    /// `method` and `route` must each be one of a fixed set.
    pub(crate) fn count(&self, method: &str, route: &str, status: u16, took: Duration) {
        self.requests.with_label_values(&[method, route, &status.to_string()]).inc();
        self.durations.with_label_values(&[route]).observe(took.as_secs_f64());
    }

    /// The route. It must be put behind the token guard.
    pub(crate) fn routes(&self) -> Router<Node> {
        let metrics = self.clone();
        let serve = move |State(node): State<Node>, Extension(actor): Extension<Actor>| async move {
            metrics.serve(&node, &actor)
        };
        Router::new().route(PATH, get(serve))
    }

    fn serve(&self, node: &Node, actor: &Actor) -> Response {
        let text = |figures| self.text(&figures).map_err(|cause| Kind::Internal.error(cause));
        match node.figures(actor).map_err(Error::from).and_then(text) {
            Ok(text) => ([(CONTENT_TYPE, TEXT_FORMAT)], text).into_response(),
            Err(error) => reply::<Done>(Err(error)),
        }
    }

    fn text(&self, figures: &Figures) -> Result<String> {
        let page = Page(Registry::new());
        page.0.register(Box::new(self.requests.clone()))?;
        page.0.register(Box::new(self.durations.clone()))?;
        page.0.register(Box::new(self.dropped_lines.clone()))?;
        #[cfg(target_os = "linux")]
        page.0.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let version = [(env!("CARGO_PKG_VERSION"), 1)];
        page.gauges("build_info", "The program that runs.", "version", version)?;
        page.tasks(figures)?;
        page.mesh(figures)?;
        TextEncoder::new().encode_to_string(&page.0.gather())
    }
}

/// One reading of all the metrics.
struct Page(Registry);

impl Page {
    fn tasks(&self, Figures { days, holds, oldest_hold, .. }: &Figures) -> Result<()> {
        let sum = |of: &dyn Fn(&Day) -> u64| days.iter().map(of).sum::<u64>();
        // Gauges, since a task that is approved or retried leaves one outcome for another. Each is
        // there from the start, or its first rise would not show.
        let count = |outcome| sum(&|day| day.outcomes.get(&outcome).copied().unwrap_or_default());
        let outcomes = Outcome::ALL.map(|outcome| (outcome.to_string(), count(outcome)));
        let open = sum(&|day| day.tasks.saturating_sub(day.outcomes.values().sum()));
        let outcomes = outcomes.into_iter().chain([("none".into(), open)]);
        self.gauges("tasks", "Tasks by outcome; none while they run.", "outcome", outcomes)?;
        let levels = [
            ("low", sum(&|day| day.levels.low)),
            ("medium", sum(&|day| day.levels.medium)),
            ("high", sum(&|day| day.levels.high)),
            ("critical", sum(&|day| day.levels.critical)),
        ];
        self.gauges("scored_tasks", "Tasks by the level of their score.", "level", levels)?;

        self.gauge("holds", "Tasks that wait for a person.", *holds as f64)?;
        let waited = oldest_hold.as_secs_f64();
        self.gauge("oldest_hold_age_seconds", "How long the oldest hold has waited.", waited)?;

        let tokens =
            [("input", sum(&|day| day.input_tokens)), ("output", sum(&|day| day.output_tokens))];
        self.counters("model_tokens_total", "Tokens that tasks took.", "direction", tokens)?;
        let cost = days.iter().fold(0.0, |cost, day| cost + day.cost);
        self.counter("model_cost_dollars_total", "What they cost, where it is known.", cost)
    }

    fn mesh(&self, Figures { friends, bundles, transfers, .. }: &Figures) -> Result<()> {
        let friends = [("connected", friends.connected), ("offline", friends.offline)];
        self.gauges("friends", "Friends.", "state", friends)?;
        let bundles = [("installed", bundles.installed), ("mirrored", bundles.mirrored)];
        self.gauges("bundles", "Releases whose content is here.", "state", bundles)?;

        let ended = [("done", transfers.done), ("failed", transfers.failed)];
        self.counters("transfers_total", "Downloads from other nodes.", "result", ended)?;
        self.gauge("transfers_running", "Downloads under way.", transfers.running as f64)?;
        self.counter("transferred_bytes_total", "Size of those done.", transfers.bytes as f64)
    }

    fn gauge(&self, name: &str, help: &str, value: f64) -> Result<()> {
        let gauge = prometheus::Gauge::with_opts(named(name, help))?;
        gauge.set(value);
        self.0.register(Box::new(gauge))
    }

    fn counter(&self, name: &str, help: &str, value: f64) -> Result<()> {
        let counter = prometheus::Counter::with_opts(named(name, help))?;
        counter.inc_by(value);
        self.0.register(Box::new(counter))
    }

    fn gauges(&self, name: &str, help: &str, label: &str, rows: impl Rows) -> Result<()> {
        let gauges = GaugeVec::new(named(name, help), &[label])?;
        rows.each(|row, value| gauges.with_label_values(&[row]).set(value));
        self.0.register(Box::new(gauges))
    }

    fn counters(&self, name: &str, help: &str, label: &str, rows: impl Rows) -> Result<()> {
        let counters = CounterVec::new(named(name, help), &[label])?;
        rows.each(|row, value| counters.with_label_values(&[row]).inc_by(value));
        self.0.register(Box::new(counters))
    }
}

/// Counts, each with the value of a label.
trait Rows {
    fn each(self, take: impl Fn(&str, f64));
}

impl<Label: AsRef<str>, T: IntoIterator<Item = (Label, u64)>> Rows for T {
    fn each(self, take: impl Fn(&str, f64)) {
        self.into_iter().for_each(|(label, count)| take(label.as_ref(), count as f64));
    }
}

fn named(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("bundlefabric")
}
