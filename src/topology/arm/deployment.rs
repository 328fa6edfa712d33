//! Deploying a template to a running namespace.

use serde_json::{Map, Value};

use super::requests::Body;
use super::sections::read_sections;
use super::writing::sku_name;
use crate::bus::Kind;
use crate::error::Result;
use crate::namespace::Namespace;
use crate::topology::TopologyWarning;
use crate::topology::json::Json;
use crate::topology::node::{Document, Format, Node};
use crate::topology::remarks::{Place, Reading, printable};
use crate::topology::resource_path::ResourcePath;
use crate::topology::section::{Section, by_service};
use crate::topology::template::{
    Destination, Expansion, Outputs, Skus, TemplateParameters, expand,
};

/// What a deployment's URL says.
pub(crate) struct DeploymentName<'a> {
    pub(crate) subscription: &'a str,
    pub(crate) group: &'a str,
    pub(crate) name: &'a str,
}

/// What a template asks of one namespace.
pub(crate) struct Deployment {
    sections: Vec<Section>,
    pub(crate) resources: Vec<ResourcePath>,
    pub(crate) outputs: Map<String, Value>,
    pub(crate) warnings: Vec<TopologyWarning>,
}

impl Deployment {
    pub(crate) fn read(
        body: &Body,
        name: &DeploymentName<'_>,
        namespace: &Namespace,
    ) -> Result<Deployment> {
        let document = Document::new(Format::Arm);
        let reading = expand_request(&document.root(&body.0), name, namespace)
            .and_then(|expansion| Deployment::of(expansion, namespace, &document.root(&body.0)));
        let (deployment, warnings) = document.finish(reading)?;
        Ok(Deployment { warnings, ..deployment })
    }

    fn of(expansion: Expansion, namespace: &Namespace, root: &Node<'_>) -> Reading<Deployment> {
        let all = read_sections(&expansion.resources, root.document)?;
        let sections = served_sections(&all, namespace, root)?;
        for section in &sections {
            check_references(section, namespace)?;
            warn_of_other_tier(section, namespace, root.document);
        }
        let is_served = |path: &ResourcePath| {
            sections.iter().any(|section| {
                section.service == path.resource_type.service()
                    && section.name.eq_ignore_ascii_case(&path.names[0])
            })
        };
        let paths = expansion.resources.into_iter().map(|resource| resource.path);
        let resources = paths.filter(is_served).collect();
        Ok(Deployment { sections, resources, outputs: expansion.outputs, warnings: Vec::new() })
    }

    pub(crate) fn validate(&self, namespace: &Namespace) -> Result<()> {
        namespace.check_build(&Section::blueprints(&self.sections))
    }

    /// Unlike on Azure, a deployment that fails changes nothing.
    pub(crate) fn run(&self, namespace: &Namespace) -> Result<()> {
        namespace.build_to(&Section::blueprints(&self.sections))?;
        self.sections.iter().for_each(|section| namespace.answer_to(&section.name));
        Ok(())
    }
}

fn expand_request(
    root: &Node<'_>,
    name: &DeploymentName<'_>,
    namespace: &Namespace,
) -> Reading<Expansion> {
    let properties = root.need("properties")?;
    if let Some(mode) = properties.get("mode")? {
        let refusal = "hearthbus deploys only in the mode Incremental, which deletes nothing";
        mode.choice(&[("Incremental", ())]).map_err(|_| mode.mistake(refusal))?;
    }
    for key in ["templateLink", "parametersLink"] {
        if let Some(link) = properties.get(key)? {
            return Err(link.mistake("hearthbus fetches nothing; send the file itself"));
        }
    }
    let parameters = match properties.get("parameters")? {
        Some(entries) => TemplateParameters::read(&entries)?,
        None => TemplateParameters::new(),
    };
    let destination = Destination {
        subscription: name.subscription.into(),
        group: name.group.into(),
        deployment: name.name.into(),
    };
    let template = properties.need("template")?;
    template.need("resources")?;
    let skus = Skus::default();
    let tier = Json::from(sku_name(namespace.tier()));
    skus.add(namespace.name(), Json::object([("name", tier.clone()), ("tier", tier)]));
    expand(&template, &parameters, destination, skus, Outputs::Wanted)
}

/// The template must name the served namespace. Azure needs a second one for the other service, so
/// if the template has just one of those, it is deployed here too.
fn served_sections(
    all: &[Section],
    namespace: &Namespace,
    root: &Node<'_>,
) -> Reading<Vec<Section>> {
    let served = namespace.name();
    let is_named = |section: &Section| namespace.answers_to(&section.name);
    if !all.is_empty() && !all.iter().any(is_named) {
        let names: Vec<&str> = all.iter().map(|section| section.name.as_str()).collect();
        return Err(root.mistake(format!(
            "the template is for {}, and this endpoint serves the namespace '{served}'. Pass that \
             name as a parameter, or serve the template's",
            printable(&names.join(" and "))
        )));
    }
    let mut sections = Vec::new();
    for rivals in by_service(all) {
        let chosen =
            if let [only] = rivals { Some(only) } else { rivals.iter().find(|it| is_named(it)) };
        for skipped in rivals.iter().filter(|it| chosen.is_none_or(|chosen| chosen.name != it.name))
        {
            root.document.warn(&skipped.source.place, || {
                format!("'{}' is skipped, since this endpoint serves '{served}'", skipped.name)
            });
        }
        sections.extend(chosen.cloned());
    }
    Ok(sections)
}

/// As on Azure, what the template names and does not deploy must exist.
fn check_references(section: &Section, namespace: &Namespace) -> Reading<()> {
    let missing = |path: &str, place: &Place| {
        let path = printable(path);
        Err(place.mistake(format!("'{path}' is not in the template, and does not exist")))
    };
    let kind_at = |path: &str| namespace.describe_any(path).map(|entity| entity.kind());
    for forward in section.loose_forwards() {
        if !matches!(kind_at(forward.target), Ok(Kind::Queue | Kind::Topic)) {
            return missing(forward.target, forward.place);
        }
    }
    for (path, place) in section.implied_parents() {
        // A parent of the wrong kind is refused when the deployment is rehearsed.
        if kind_at(&path).is_err() && namespace.get_hub(&path).is_err() {
            return missing(&path, place);
        }
    }
    Ok(())
}

fn warn_of_other_tier(section: &Section, namespace: &Namespace, document: &Document) {
    let served = namespace.tier();
    if let Some(sku) = section.sku
        && sku.tier != served
    {
        document.warn(&section.source.place, || {
            format!("the tier {} is ignored; the namespace stays on {served:?}", sku_name(sku.tier))
        });
    }
}
