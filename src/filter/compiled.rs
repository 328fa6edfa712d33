//! What SQL filters and SQL actions have in common.

use std::fmt;
use std::sync::Arc;

use super::parser::Parameters;
use crate::brief;
use crate::error::Result;
use crate::message::PropertyValue;

/// A syntax tree with its source. It is shown and compared by the source alone.
pub(super) struct Compiled<Tree> {
    pub(super) expression: String,
    pub(super) parameters: Parameters,
    pub(super) tree: Tree,
}

impl<Tree> Compiled<Tree> {
    pub(super) fn new(
        expression: &str,
        parameters: Parameters,
        parse: fn(&str, &Parameters) -> Result<Tree>,
    ) -> Result<Arc<Self>> {
        let tree = parse(expression, &parameters)?;
        Ok(Arc::new(Compiled { expression: expression.to_owned(), parameters, tree }))
    }
}

impl<Tree> PartialEq for Compiled<Tree> {
    fn eq(&self, other: &Self) -> bool {
        self.expression == other.expression && self.parameters == other.parameters
    }
}

impl<Tree> fmt::Debug for Compiled<Tree> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.expression)?;
        if !self.parameters.is_empty() {
            let parameters = self.parameters.iter().map(|(name, value)| (name.as_str(), value));
            write!(f, " with {:?}", brief::map(parameters))?;
        }
        Ok(())
    }
}

pub(super) fn collect_parameters<N: Into<String>, V: Into<PropertyValue>>(
    parameters: impl IntoIterator<Item = (N, V)>,
) -> Parameters {
    parameters.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
