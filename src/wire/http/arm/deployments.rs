//! Deploying a template, which is done by the time that it is answered.

use hyper::{Method, StatusCode};
use serde_json::{Value, json};

use super::describing::instant;
use super::{Answer, ArmRequest, Group, Refusal};
use crate::error::{Error, Result};
use crate::namespace::Namespace;
use crate::shield::report;
use crate::topology::arm::requests::Body;
use crate::topology::arm::{Deployment, DeploymentName};

impl ArmRequest {
    pub(super) fn deploy(&self, group: Group<'_>, name: &str) -> Answer {
        if self.head.method() == Method::GET {
            let text = "hearthbus keeps no history of deployments";
            return Err(Refusal::new(StatusCode::NOT_FOUND, "DeploymentNotFound", text));
        }
        self.allow_only(Method::PUT, "a PUT deploys a template")?;
        let deployment = self.carry_out(group, name, Deployment::run)?;
        for warning in &deployment.warnings {
            let namespace = self.namespace().name();
            report!(warn, target: "hearthbus", namespace, %warning, "in a deployment");
        }
        Ok(Some(self.describe_deployment(group, name, deployment, "outputResources")))
    }

    pub(super) fn validate(&self, group: Group<'_>, name: &str) -> Answer {
        self.allow_only(Method::POST, "a POST validates a template")?;
        let deployment = self.carry_out(group, name, Deployment::validate)?;
        Ok(Some(self.describe_deployment(group, name, deployment, "validatedResources")))
    }

    fn carry_out(
        &self,
        group: Group<'_>,
        name: &str,
        step: fn(&Deployment, &Namespace) -> Result<()>,
    ) -> Result<Deployment, Refusal> {
        let name = DeploymentName { subscription: group.subscription, group: group.name, name };
        let deployment = Body::parse(&self.body)
            .and_then(|body| Deployment::read(&body, &name, self.namespace()))
            .map_err(refusal("InvalidTemplate"))?;
        step(&deployment, self.namespace()).map_err(refusal("InvalidTemplateDeployment"))?;
        Ok(deployment)
    }

    /// `list_name` is the property that lists the resources.
    fn describe_deployment(
        &self,
        group: Group<'_>,
        name: &str,
        deployment: Deployment,
        list_name: &str,
    ) -> Value {
        let group_id = group.id();
        let resources = deployment.resources.iter().map(|path| json!({ "id": path.id(&group_id) }));
        let diagnostics = deployment.warnings.iter().map(|warning| {
            json!({ "level": "Warning", "code": "NotAsWritten", "message": warning.to_string() })
        });
        json!({
            "id": format!("{group_id}/providers/Microsoft.Resources/deployments/{name}"),
            "name": name,
            "type": "Microsoft.Resources/deployments",
            "properties": {
                "provisioningState": "Succeeded",
                "mode": "Incremental",
                "timestamp": instant(self.namespace().clock().now()),
                "outputs": deployment.outputs,
                "diagnostics": diagnostics.collect::<Value>(),
                list_name: resources.collect::<Value>(),
            },
        })
    }
}

/// Whatever is wrong with a template is a bad request. The server's own trouble keeps its status.
fn refusal(code: &'static str) -> impl Fn(Error) -> Refusal {
    move |error| {
        let refusal = Refusal::from(error);
        if refusal.failure.status.is_server_error() {
            return refusal;
        }
        Refusal::new(StatusCode::BAD_REQUEST, code, refusal.failure.text)
    }
}
