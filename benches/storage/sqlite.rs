//! The queue that a service would build on SQLite: one table of ids and one of messages, in WAL mode
//! with full sync. Sending, locking and completing are a commit each.

use std::path::Path;

use rusqlite::{Connection, params};

pub struct SqliteQueue(Connection);

pub struct LockedRow {
    pub number: i64,
    pub id: String,
    pub body: Vec<u8>,
}

impl SqliteQueue {
    pub fn create(folder: &Path) -> SqliteQueue {
        let connection = Connection::open(folder.join("queue.sqlite")).unwrap();
        let schema = "
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE ids (id TEXT PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE messages (
                number INTEGER PRIMARY KEY, id TEXT, body BLOB, is_locked INTEGER DEFAULT 0
            );";
        connection.execute_batch(schema).unwrap();
        SqliteQueue(connection)
    }

    /// Stores the messages whose ids are new.
    pub fn send(&mut self, messages: impl Iterator<Item = hearthbus::Message>) {
        let transaction = self.0.transaction().unwrap();
        let prepare = |sql| transaction.prepare_cached(sql).unwrap();
        let mut add_id = prepare("INSERT OR IGNORE INTO ids VALUES (?)");
        let mut add_message = prepare("INSERT INTO messages (id, body) VALUES (?, ?)");
        for message in messages {
            let is_new = add_id.execute([message.message_id()]).unwrap() == 1;
            if is_new {
                add_message.execute(params![message.message_id(), &message.body()[..]]).unwrap();
            }
        }
        drop((add_id, add_message));
        transaction.commit().unwrap();
    }

    pub fn lock(&mut self, max: u64) -> Vec<LockedRow> {
        let sql = "
            UPDATE messages SET is_locked = 1
            WHERE number IN (SELECT number FROM messages WHERE NOT is_locked ORDER BY number LIMIT ?)
            RETURNING number, id, body";
        let mut lock = self.0.prepare_cached(sql).unwrap();
        let rows = lock.query_map([max as i64], |row| {
            Ok(LockedRow { number: row.get(0)?, id: row.get(1)?, body: row.get(2)? })
        });
        rows.unwrap().map(Result::unwrap).collect()
    }

    pub fn complete(&mut self, rows: &[LockedRow]) {
        let transaction = self.0.transaction().unwrap();
        let mut delete =
            transaction.prepare_cached("DELETE FROM messages WHERE number = ?").unwrap();
        for row in rows {
            assert_eq!(delete.execute([row.number]).unwrap(), 1);
        }
        drop(delete);
        transaction.commit().unwrap();
    }
}
