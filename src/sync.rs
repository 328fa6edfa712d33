//! The locks and atomics of the parts that loom checks: the doorbell, the alarm, and the hand-over
//! from the store's threads. They are the usual ones, except in the tests of `interleavings`.

#[cfg(all(test, hearthbus_loom))]
pub(crate) use {
    loom::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize},
    modelled::{Mutex, MutexGuard},
};
#[cfg(not(all(test, hearthbus_loom)))]
pub(crate) use {
    parking_lot::{Mutex, MutexGuard},
    std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize},
};

#[cfg(all(feature = "durable", test, hearthbus_loom))]
pub(crate) use modelled::OnceLock;
#[cfg(all(feature = "durable", not(all(test, hearthbus_loom))))]
pub(crate) use std::sync::OnceLock;

#[cfg(all(test, hearthbus_loom))]
mod modelled {
    use std::ops::{Deref, DerefMut};
    use std::sync::atomic::Ordering::{Acquire, Release};

    /// Loom has no such type, and would not see the ordering that the real one gives.
    pub(crate) struct OnceLock<T> {
        is_set: super::AtomicBool,
        value: std::sync::OnceLock<T>,
    }

    impl<T> Default for OnceLock<T> {
        fn default() -> OnceLock<T> {
            OnceLock { is_set: false.into(), value: std::sync::OnceLock::new() }
        }
    }

    impl<T> OnceLock<T> {
        pub(crate) fn get(&self) -> Option<&T> {
            if self.is_set.load(Acquire) { self.value.get() } else { None }
        }

        pub(crate) fn set(&self, value: T) -> Result<(), T> {
            self.value.set(value)?;
            self.is_set.store(true, Release);
            Ok(())
        }
    }

    /// Loom's mutex, with parking_lot's methods.
    #[derive(Default)]
    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    pub(crate) struct MutexGuard<'a, T> {
        mutex: &'a Mutex<T>,
        /// It is `None` only within `bump`.
        held: Option<loom::sync::MutexGuard<'a, T>>,
    }

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Mutex<T> {
            Mutex(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            MutexGuard { mutex: self, held: Some(self.0.lock().unwrap()) }
        }
    }

    impl<T> MutexGuard<'_, T> {
        pub(crate) fn bump(guard: &mut Self) {
            guard.held = None;
            *guard = guard.mutex.lock();
        }
    }

    impl<T> Deref for MutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.held.as_ref().unwrap()
        }
    }

    impl<T> DerefMut for MutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.held.as_mut().unwrap()
        }
    }
}
