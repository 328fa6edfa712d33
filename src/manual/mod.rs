//! The manual's pages. They are only documentation, and their examples run as tests.

// A page gives the target of each link at its end, as a file. `links.md` gives the same labels
// rustdoc's targets, and wins because it comes first.

/// The examples of a page with a feature are tested only in a build that has it.
macro_rules! page {
    ($name:ident, $file:literal $(, $feature:literal)?) => {
        #[cfg(any(not(doctest), all($(feature = $feature)?)))]
        #[doc = include_str!("links.md")]
        #[doc = include_str!(concat!("../../", $file))]
        pub mod $name {}
    };
}

page!(admin_api, "docs/admin-api.md");
page!(architecture, "docs/architecture.md");
page!(azure, "docs/azure.md", "azure");
page!(control, "docs/control.md", "amqp");
page!(durability, "docs/durability.md", "durable");
page!(endpoints, "docs/endpoints.md", "amqp");
page!(event_hubs, "docs/event-hubs.md");
page!(fidelity, "docs/fidelity.md");
page!(format, "docs/format.md");
page!(http, "docs/http.md");
page!(kafka, "docs/kafka.md", "kafka");
page!(performance, "docs/performance.md");
page!(program, "docs/program.md");
page!(queues_and_topics, "docs/queues-and-topics.md");
page!(resource_manager, "docs/resource-manager.md");
page!(services, "docs/services.md");
page!(testing, "docs/testing.md");
page!(topology, "docs/topology.md", "topology");
page!(traps, "docs/traps.md");
page!(changelog, "CHANGELOG.md");
page!(contributing, "CONTRIBUTING.md");
