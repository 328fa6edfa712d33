//! A resubmission's way through the shell: copy dead letters out of the fragments, let the caller
//! pick among them with nothing locked, and move the picked ones a slice at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::bodies::attach_bodies;
use super::link::ReceiverLink;
use crate::bus::fragment::{CatchUp, DEAD_LETTERS_PER_SLICE, read_cost};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::received::ReceivedMessage;
use crate::call::{Addressee, Request};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::faults::Operation;
use crate::store::Store;
use crate::time::Time;

impl ReceiverLink {
    /// Resubmits up to `max` of the dead letters that `pick` takes, and tells how many.
    pub(crate) async fn resubmit(
        &self,
        max: usize,
        pick: impl FnMut(&ReceivedMessage) -> bool + Send,
    ) -> Result<usize> {
        self.check_can_resubmit(max).map_err(|error| error.on(self.path()))?;
        let request = Request::begin(self, Operation::Send).await?;
        let mut resubmission = Resubmission::new(self, &request);
        let ended = resubmission.run(max, pick).await;
        // The caller must learn of the messages that have moved. Its next call fails.
        let result =
            if resubmission.moved > 0 { Ok(resubmission.moved) } else { ended.map(|()| 0) };
        request.finish(result).await
    }

    fn check_can_resubmit(&self, max: usize) -> Result<()> {
        ensure!(max > 0, Argument, "resubmit at least one message");
        ensure!(
            self.requester.subqueue.kind != SubQueueKind::TransferDead,
            InvalidOperation,
            "a transfer's dead letter was meant for another entity; receive it and send it there"
        );
        ensure!(
            !self.queue.config().is_topic(),
            InvalidOperation,
            "a topic has no dead letters of its own; use '{}/Subscriptions/<name>'",
            self.requester.path
        );
        Ok(())
    }
}

/// One call's walk through the dead letters of all the fragments, oldest first.
struct Resubmission<'a> {
    link: &'a ReceiverLink,
    request: &'a Request<'a, ReceiverLink>,
    /// One for each fragment.
    cursors: Vec<Cursor>,
    /// When each cursor's first copy was enqueued, and that cursor's index.
    by_age: BTreeSet<(Time, usize)>,
    moved: usize,
    /// The refusal of a fragment that was passed over because it is down.
    outage: Option<Error>,
}

/// What is left of one fragment's dead letters.
struct Cursor {
    copies: VecDeque<ReceivedMessage>,
    /// The numbers that come after the copies.
    unread: Range<u64>,
}

impl Cursor {
    /// Bodies are read a few at a time, as a slice of large ones might not fit in memory.
    async fn take_first(&mut self, store: &Store) -> Result<ReceivedMessage> {
        let copies = self.copies.make_contiguous();
        let first = copies.first().expect("a cursor in line has a copy");
        if first.stored_body().is_some() {
            let mut bytes = 0;
            let fits = |copy: &&ReceivedMessage| {
                bytes += read_cost(copy.body_len());
                bytes <= store.read_ahead_bytes()
            };
            let count = copies.iter().take_while(fits).count().max(1);
            attach_bodies(store, &mut copies[..count]).await?;
        }
        Ok(self.copies.pop_front().expect("it has just been seen"))
    }
}

impl<'a> Resubmission<'a> {
    fn new(link: &'a ReceiverLink, request: &'a Request<'a, ReceiverLink>) -> Resubmission<'a> {
        Resubmission {
            link,
            request,
            cursors: Vec::new(),
            by_age: BTreeSet::new(),
            moved: 0,
            outage: None,
        }
    }

    async fn run(
        &mut self,
        max: usize,
        mut pick: impl FnMut(&ReceivedMessage) -> bool + Send,
    ) -> Result<()> {
        let throttle = &self.link.broker().throttle;
        self.open_cursors()?;
        while self.moved < max && !self.by_age.is_empty() {
            self.link.services().store.reserve(0).await?;
            let wanted = throttle.afford(1, DEAD_LETTERS_PER_SLICE.min(max - self.moved))?;
            for (index, numbers) in self.pick_slice(wanted, &mut pick).await? {
                self.move_back(index, &numbers)?;
            }
        }
        self.outage.take().map_or(Ok(()), Err)
    }

    /// Every fragment's range is fixed before any message moves. So a message that is forwarded in
    /// a circle and dies again, in whichever fragment, is not met a second time.
    fn open_cursors(&mut self) -> Result<()> {
        let link = self.link;
        let mut call = link.entity.begin_inspection();
        link.record_activity(call.now);
        for index in link.fragments().indexes() {
            let unread = link.fragments().with(index, CatchUp::All, &mut call, |fragment| {
                fragment.dead_letter_numbers(&link.requester)
            })?;
            self.cursors.push(Cursor { copies: VecDeque::new(), unread });
        }
        link.fragments().indexes().try_for_each(|index| self.line_up(index))
    }

    /// Enters a cursor in `by_age`, unless it is at its end. It copies more dead letters if need be.
    fn line_up(&mut self, index: usize) -> Result<()> {
        let link = self.link;
        let cursor = &mut self.cursors[index];
        while cursor.copies.is_empty() && !cursor.unread.is_empty() {
            let call = &mut self.request.call();
            let peeked = link.fragments().with(index, CatchUp::All, call, |fragment| {
                fragment.peek_resubmittable(&link.requester, &mut cursor.unread)
            });
            match peeked {
                Ok(copies) => cursor.copies = copies.into(),
                Err(error) => return self.pass_over_outage(error),
            }
        }
        if let Some(first) = cursor.copies.front() {
            self.by_age.insert((first.stamps.enqueued, index));
        }
        Ok(())
    }

    /// Offers dead letters to `pick` until it has taken `wanted`. It gives their numbers by fragment.
    async fn pick_slice(
        &mut self,
        wanted: usize,
        pick: &mut (impl FnMut(&ReceivedMessage) -> bool + Send),
    ) -> Result<BTreeMap<usize, Vec<u64>>> {
        let mut picked: BTreeMap<usize, Vec<u64>> = BTreeMap::new();
        let mut count = 0;
        while count < wanted
            && let Some((_, index)) = self.by_age.pop_first()
        {
            let copy = self.cursors[index].take_first(&self.link.services().store).await?;
            if pick(&copy) {
                picked.entry(index).or_default().push(copy.stamps.number);
                count += 1;
            }
            self.line_up(index)?;
        }
        Ok(picked)
    }

    fn move_back(&mut self, index: usize, numbers: &[u64]) -> Result<()> {
        let link = self.link;
        let call = &mut self.request.call();
        let resubmitted = link.fragments().with(index, CatchUp::All, call, |fragment| {
            fragment.resubmit(&link.requester, numbers)
        });
        match resubmitted {
            Ok(count) => {
                link.broker().throttle.charge(count);
                self.moved += count;
                Ok(())
            }
            Err(error) => self.pass_over_outage(error),
        }
    }

    /// A fragment that is down does not hold up the others. Any other refusal ends the call.
    fn pass_over_outage(&mut self, refusal: Error) -> Result<()> {
        if refusal.kind() != ErrorKind::ServiceBusy {
            return Err(refusal);
        }
        self.outage = Some(refusal);
        Ok(())
    }
}
