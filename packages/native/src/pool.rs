//! Memory that waits to be used again, because the first touch of fresh memory is slow.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use napi_derive::napi;

const SMALLEST: usize = 4 << 10;
const WORTH_RECLAIMING: usize = 128 << 20;

thread_local! {
    /// How many more bytes this thread's V8 holds than when it was last asked to collect.
    static LENT: Cell<usize> = const { Cell::new(0) };
}

struct Pool {
    by_capacity: BTreeMap<usize, Vec<Vec<u8>>>,
    size: usize,
    limit: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { by_capacity: BTreeMap::new(), size: 0, limit: 0 });

/// Sets how many bytes may wait. Lowering it frees them all.
#[napi]
pub fn limit_pool(limit: u32) {
    let mut pool = POOL.lock().unwrap();
    pool.limit = limit as usize;
    if pool.size > pool.limit {
        pool.size = 0;
        pool.by_capacity.clear();
    }
}

/// The timer that would empty the pool ends with its thread.
#[napi(module_exports)]
pub fn empty_pool_at_exit(env: napi::Env) -> napi::Result<()> {
    env.add_env_cleanup_hook((), |_| limit_pool(0)).map(drop)
}

pub fn count_lent(change: isize) {
    LENT.set(LENT.get().saturating_add_signed(change));
}

/// Has V8 start an incremental collection, if earlier results may hold much memory. By itself, it
/// would start once the next result had grown about as large, in fresh memory.
#[napi]
pub fn reclaim(env: napi::Env) -> napi::Result<()> {
    if LENT.get() >= WORTH_RECLAIMING {
        LENT.set(0);
        env.adjust_external_memory(WORTH_RECLAIMING as i64)?;
        env.adjust_external_memory(-(WORTH_RECLAIMING as i64))?;
    }
    Ok(())
}

/// Room for at least `size` bytes, of which any number may be initialised.
pub fn borrow(size: usize) -> Vec<u8> {
    if size < SMALLEST {
        return Vec::with_capacity(size);
    }
    // Sizes go up in steps of an eighth, so that buffers of about one length serve for each other.
    let capacity = size.next_multiple_of(1 << (size.ilog2() - 3));
    let mut pool = POOL.lock().unwrap();
    let fitting = pool.by_capacity.range_mut(capacity..=capacity + capacity / 4);
    // The newest is the likeliest to be in the processor's cache.
    let spare = fitting.filter_map(|(_, spares)| spares.pop()).next();
    pool.size -= spare.as_ref().map_or(0, Vec::capacity);
    drop(pool);
    spare.unwrap_or_else(|| Vec::with_capacity(capacity))
}

pub fn give_back(memory: Vec<u8>) {
    let capacity = memory.capacity();
    if capacity < SMALLEST {
        return;
    }
    let mut pool = POOL.lock().unwrap();
    if pool.size + capacity <= pool.limit {
        pool.size += capacity;
        pool.by_capacity.entry(capacity).or_default().push(memory);
    }
}
