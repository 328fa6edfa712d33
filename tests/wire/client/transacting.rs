//! The client's part in transactions.

use super::*;

pub struct Declared {
    pub coordinator: u32,
    pub id: Value,
}

impl Declared {
    pub fn state(&self, outcome: Value) -> Value {
        described(TRANSACTIONAL_STATE, list![self.id.clone(), outcome])
    }
}

impl Client {
    pub fn coordinator(&mut self) -> u32 {
        let handle = self.handles;
        self.handles += 1;
        let target = described(COORDINATOR, list![]);
        self.put(ATTACH, list!["t", handle, false, Null, Null, described(SOURCE, list![]), target]);
        self.attached().unwrap();
        self.take(FLOW);
        handle
    }

    pub fn try_declare(&mut self, coordinator: u32) -> Result<Declared, String> {
        self.transfer(coordinator, 0, &encode(&[described(VALUE, described(DECLARE, list![]))]));
        match self.take(DISPOSITION).fields.at(4).at(0) {
            id @ Value::Binary(_) => Ok(Declared { coordinator, id: id.clone() }),
            error => Err(condition(error)),
        }
    }

    pub fn declare(&mut self) -> Declared {
        let coordinator = self.coordinator();
        self.try_declare(coordinator).unwrap()
    }

    pub fn commit(&mut self, transaction: &Declared) -> Result<(), String> {
        self.discharge(transaction, false)
    }

    pub fn discharge(&mut self, transaction: &Declared, fails: bool) -> Result<(), String> {
        let discharge = described(DISCHARGE, list![transaction.id.clone(), fails]);
        self.send(transaction.coordinator, &[described(VALUE, discharge)])
    }

    pub fn send_in(
        &mut self,
        transaction: &Declared,
        handle: u32,
        sections: &[Value],
    ) -> Result<(), String> {
        self.transfer_with_state(handle, 0, transaction.state(Null), &encode(sections));
        self.outcome()
    }

    /// Gives the broker's answer.
    pub fn complete_in(&mut self, transaction: &Declared, delivery: &Frame) -> Value {
        let state = transaction.state(described(ACCEPTED, list![]));
        self.put(DISPOSITION, list![true, delivery.fields.at(1).clone(), Null, false, state]);
        self.take(DISPOSITION).fields
    }

    pub fn manage_in<const N: usize>(
        &mut self,
        transaction: &Declared,
        entity: &str,
        operation: &str,
        body: [(&str, Value); N],
    ) -> i32 {
        let operation = map([("operation", format!("com.microsoft:{operation}").into())]);
        let node = format!("{entity}/$management");
        self.request_with_state(&node, transaction.state(Null), operation, map(body)).0
    }
}
