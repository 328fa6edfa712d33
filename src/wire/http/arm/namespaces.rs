//! The served namespace, which is both a Service Bus namespace and an Event Hubs one.

use hyper::{Method, StatusCode};
use serde_json::{Value, json};

use super::describing::resource;
use super::{Answer, ArmRequest, Group, Refusal};
use crate::error::excerpt;
use crate::topology::Service;
use crate::topology::arm::writing::sku_name;
use crate::topology::resource_path::ResourcePath;
use crate::wire::auth::key::AccessKey;

const READ_ONLY: &str =
    "the namespace can only be read; its name and tier are chosen when it starts";

impl ArmRequest {
    /// Refuses a path that is in another namespace.
    pub(super) fn check_served(&self, path: &ResourcePath) -> Result<(), Refusal> {
        let served = self.namespace().name();
        if self.namespace().answers_to(&path.names[0]) {
            return Ok(());
        }
        let asked = excerpt(&path.names[0]);
        let text = format!("there is no namespace '{asked}'; this endpoint serves '{served}'");
        Err(Refusal::new(StatusCode::NOT_FOUND, "ResourceNotFound", text))
    }

    pub(super) fn list_namespaces(&self, group: Group<'_>, service: Service) -> Answer {
        self.allow_only(Method::GET, READ_ONLY)?;
        let path = ResourcePath::namespace(service, self.namespace().name());
        Ok(Some(json!({ "value": [self.describe_namespace(group, &path)] })))
    }

    pub(super) fn get_namespace(&self, group: Group<'_>, path: &ResourcePath) -> Answer {
        self.allow_only(Method::GET, READ_ONLY)?;
        self.check_served(path)?;
        Ok(Some(self.describe_namespace(group, path)))
    }

    fn describe_namespace(&self, group: Group<'_>, path: &ResourcePath) -> Value {
        let plan = self.namespace().plan();
        let mut properties = json!({
            "provisioningState": "Succeeded",
            "status": "Active",
            "serviceBusEndpoint": format!("https://{}/", self.host),
        });
        if path.resource_type.service() == Service::ServiceBus && plan.tier.is_premium() {
            properties["premiumMessagingPartitions"] = plan.premium_fragments.into();
        }
        let mut description = resource(group, path, properties);
        let sku = sku_name(plan.tier);
        description["sku"] = json!({ "name": sku, "tier": sku, "capacity": plan.units });
        description
    }

    /// Without keys any secret will do, so every rule has a connection string. A real secret is never
    /// shown, since it outlives the token that asks for it.
    pub(super) fn list_keys(&self, namespace: &ResourcePath, rule: &str) -> Answer {
        const SECRET: &str = "any";
        self.allow_only(Method::POST, "listKeys takes a POST")?;
        self.check_served(namespace)?;
        if !self.head.endpoint.options.keys.is_empty() {
            let text = "an endpoint with keys does not show them";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "Forbidden", text));
        }
        let key = AccessKey::new(rule, SECRET);
        key.validate()?;
        let connection_string = key.connection_string(self.host.as_str());
        Ok(Some(json!({
            "keyName": rule,
            "primaryKey": SECRET,
            "secondaryKey": SECRET,
            "primaryConnectionString": connection_string,
            "secondaryConnectionString": connection_string,
        })))
    }
}
