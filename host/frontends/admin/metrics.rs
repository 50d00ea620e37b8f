//! `/metrics`, in the OpenMetrics text format. Labels come from the configuration and from
//! fixed sets, never from a request.

use std::fmt;
use std::sync::Arc;

use http::StatusCode;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use super::reply::{self, Response};
use crate::backends::telemetry::{self, ReadMeter};
use crate::service::{IndexStatus, Service, State};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The metrics that have labels.
struct Families {
    service: Arc<Service>,
    state: Arc<State>,
}

pub fn scrape(service: &Arc<Service>) -> Response {
    let state = service.state().clone();
    let mut registry = Registry::with_prefix("purvey");
    let version = Info::new([("version", env!("CARGO_PKG_VERSION"))]);
    registry.register("build", "The running version", version);
    let gauges = [
        (
            "cache_bytes",
            "Memory that stored results take",
            service.cache_bytes(),
        ),
        (
            "cache_capacity_bytes",
            "The most memory that stored results may take",
            state.config.cache.memory.get() as u64,
        ),
        (
            "config_current",
            "Whether the file on disk is the configuration in use",
            state.config_problem.is_none().into(),
        ),
    ];
    for (name, help, value) in gauges {
        registry.register(name, help, ConstGauge::new(value as f64));
    }
    if let Some(is_in_step) = service.is_in_step_with_fleet() {
        let help = "Whether this replica is sure to have heard the fleet's invalidations";
        registry.register(
            "fleet_in_step",
            help,
            ConstGauge::new(f64::from(is_in_step)),
        );
    }
    registry.register(
        "log_dropped_lines",
        "Log lines that stderr did not take",
        ConstCounter::new((telemetry::log::dropped() + telemetry::audit::dropped()) as u64),
    );
    registry.register_collector(Box::new(Families {
        service: service.clone(),
        state,
    }));
    let mut body = String::new();
    text::encode(&mut body, &registry).expect("writing to a string cannot fail");
    reply::with(StatusCode::OK, CONTENT_TYPE, body)
}

impl Collector for Families {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        self.plugins(&mut encoder)?;
        self.indexes(&mut encoder)?;
        self.requests(&mut encoder)?;
        self.reads(&mut encoder)?;
        self.durations(&mut encoder)
    }
}

impl Families {
    fn plugins(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let help = "Whether an enabled plugin is serving.";
        let mut family = encoder.encode_descriptor("plugin_up", help, None, MetricType::Gauge)?;
        for (index, slot) in self.state.slots.iter().enumerate() {
            let is_up = i64::from(self.state.is_up(index));
            (family.encode_family(&[("plugin", slot.id.as_str())])?).encode_gauge(&is_up)?;
        }
        Ok(())
    }

    fn indexes(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let indexes = self.service.indexes();
        let mut gauge = |name, help, value: fn(&IndexStatus) -> i64| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            indexes.iter().try_for_each(|(plugin, status)| {
                (family.encode_family(&[("plugin", plugin.as_str())])?).encode_gauge(&value(status))
            })
        };
        gauge(
            "index_resources",
            "Resources that search looks into.",
            |it| it.resources as i64,
        )?;
        gauge("index_backlog", "Those that are yet to be indexed.", |it| {
            it.backlog as i64
        })?;
        gauge("index_bytes", "The size of the index on disk.", |it| {
            it.bytes as i64
        })?;
        gauge(
            "index_writable",
            "Whether the index is kept on disk.",
            |it| it.problem.is_none().into(),
        )
    }

    fn requests(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let counts = self.service.telemetry().requests.counts();
        let series = counts.map(|(method, ending, count)| {
            ([("method", method), ("outcome", ending.name())], count)
        });
        counters(encoder, "requests", "MCP requests.", series)
    }

    fn reads(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let series = self.meters().flat_map(|(plugin, meter)| {
            (meter.counts())
                .map(|(outcome, count)| ([("plugin", plugin), ("outcome", outcome.name())], count))
        });
        counters(encoder, "reads", "Reads of resources.", series)
    }

    fn durations(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let (name, help) = ("read_duration_seconds", "From routing to the contents.");
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for (plugin, meter) in self.meters() {
            let results = [
                ("hit", &meter.hits),
                ("miss", &meter.misses),
                ("error", &meter.errors),
            ];
            for (result, times) in results {
                let (buckets, sum) = (times.buckets(), times.total().as_secs_f64());
                let count = buckets.iter().map(|(_, count)| count).sum();
                family
                    .encode_family(&[("plugin", plugin), ("result", result)])?
                    .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
            }
        }
        Ok(())
    }

    fn meters(&self) -> impl Iterator<Item = (&str, &ReadMeter)> {
        (self.state.slots.iter())
            .map(|slot| (slot.id.as_str(), &*slot.meter))
            .chain([("", &self.service.telemetry().unrouted)])
    }
}

impl fmt::Debug for Families {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Families").finish_non_exhaustive()
    }
}

fn counters<'a>(
    encoder: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: impl Iterator<Item = ([(&'a str, &'a str); 2], u64)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
    for (labels, count) in series {
        (family.encode_family(&labels)?).encode_counter::<NoLabelSet, _, u64>(&count, None)?;
    }
    Ok(())
}
