//! A rule on disk. SQL is kept as text, and compiled again when it is read.

use super::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::codec::{encoded_as, fields, variants};
use crate::message::{Message, PropertyValue};

type Sql = (String, Vec<(String, PropertyValue)>);

encoded_as!(SqlFilter, Sql, |own| (own.expression().into(), own.parameters().into()), |sql| {
    SqlFilter::parse_with_parameters(&sql.0, sql.1).ok()
});
encoded_as!(SqlAction, Sql, |own| (own.expression().into(), own.parameters().into()), |sql| {
    SqlAction::parse_with_parameters(&sql.0, sql.1).ok()
});
encoded_as!(CorrelationFilter, Message, |own| own.0.clone(), |own| Some(CorrelationFilter(own)));
variants!(Filter { 0 => True, 1 => False, 2 => Sql(own), 3 => Correlation(own) });
fields!(Rule { name, filter, action, has_zoneless_times });
