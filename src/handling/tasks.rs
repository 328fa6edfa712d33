//! Many futures inside one, of which only those that were woken are polled.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;

pub(crate) type Task<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub(super) struct Tasks<'a, T> {
    places: Vec<TaskPlace<'a, T>>,
    /// The indexes of the places whose tasks have ended.
    vacant: Vec<usize>,
    woken: Arc<WokenTasks>,
}

struct TaskPlace<'a, T> {
    task: Option<Task<'a, T>>,
    /// A waker outlives its task. Waking the next task in its place does no harm.
    waker: Arc<TaskWaker>,
}

impl<'a, T> Tasks<'a, T> {
    pub(super) fn new(woken: Arc<WokenTasks>) -> Tasks<'a, T> {
        Tasks { places: Vec::new(), vacant: Vec::new(), woken }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.vacant.len() == self.places.len()
    }

    pub(super) fn start(&mut self, task: Task<'a, T>) {
        let index = self.vacant.pop().unwrap_or_else(|| self.add_place());
        self.places[index].task = Some(task);
        self.places[index].waker.wake_by_ref();
    }

    fn add_place(&mut self) -> usize {
        let index = self.places.len();
        let waker =
            TaskWaker { index, is_woken: AtomicBool::new(false), woken: self.woken.clone() };
        self.places.push(TaskPlace { task: None, waker: Arc::new(waker) });
        index
    }

    pub(super) fn wake_all(&self) {
        for place in &self.places {
            place.waker.wake_by_ref();
        }
    }

    /// Polls the tasks that were woken before this call, in that order, until one ends.
    pub(super) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<T> {
        for _ in 0..self.woken.listen(context.waker()) {
            let index = self.woken.pop();
            let place = &mut self.places[index];
            place.waker.is_woken.store(false, Ordering::SeqCst);
            let Some(task) = &mut place.task else { continue };
            let waker = Waker::from(place.waker.clone());
            if let Poll::Ready(output) = task.as_mut().poll(&mut Context::from_waker(&waker)) {
                place.task = None;
                self.vacant.push(index);
                return Poll::Ready(output);
            }
        }
        Poll::Pending
    }
}

/// The tasks that are due to be polled, in the order of their waking.
#[derive(Default)]
pub(super) struct WokenTasks {
    line: Mutex<WokenLine>,
    /// Whether the line holds any, readable without its lock.
    has_any: AtomicBool,
}

#[derive(Default)]
struct WokenLine {
    indexes: VecDeque<usize>,
    /// The waker of the future that owns the tasks. The first task that is woken takes it.
    owner: Option<Waker>,
}

impl WokenTasks {
    pub(super) fn has_any(&self) -> bool {
        self.has_any.load(Ordering::SeqCst)
    }

    /// Has `owner` woken along with the next task, and tells how many are in line already.
    fn listen(&self, owner: &Waker) -> usize {
        let mut line = self.line.lock();
        if !line.owner.as_ref().is_some_and(|known| known.will_wake(owner)) {
            line.owner = Some(owner.clone());
        }
        line.indexes.len()
    }

    fn push(&self, index: usize) {
        let mut line = self.line.lock();
        line.indexes.push_back(index);
        self.has_any.store(true, Ordering::SeqCst);
        let owner = line.owner.take();
        drop(line);
        if let Some(owner) = owner {
            owner.wake();
        }
    }

    fn pop(&self) -> usize {
        let mut line = self.line.lock();
        let index = line.indexes.pop_front().expect("the owner pops no more than it was told of");
        self.has_any.store(!line.indexes.is_empty(), Ordering::SeqCst);
        index
    }
}

struct TaskWaker {
    index: usize,
    /// Keeps a task from standing in line twice.
    is_woken: AtomicBool,
    woken: Arc<WokenTasks>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_woken.swap(true, Ordering::SeqCst) {
            self.woken.push(self.index);
        }
    }
}
