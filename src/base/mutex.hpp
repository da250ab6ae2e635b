// Locks that say what they guard. Clang checks the annotations in the lint; other compilers leave them out.
#pragma once

#include <condition_variable>
#include <mutex>

#ifdef __clang__
#define THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define THREAD_SAFETY(attribute)
#endif

/// On a field: it is read and written only under this mutex.
#define GUARDED_BY(mutex) THREAD_SAFETY(guarded_by(mutex))
/// On a function, or on a lambda that runs under a lock: the caller holds these.
#define REQUIRES(...) THREAD_SAFETY(requires_capability(__VA_ARGS__))
/// On a function: it takes these itself, so the caller must not hold them.
#define EXCLUDES(...) THREAD_SAFETY(locks_excluded(__VA_ARGS__))

namespace outboxd {

class THREAD_SAFETY(capability("mutex")) Mutex {
 public:
  void lock() THREAD_SAFETY(acquire_capability()) { mutex_.lock(); }
  bool try_lock() THREAD_SAFETY(try_acquire_capability(true)) { return mutex_.try_lock(); }
  void unlock() THREAD_SAFETY(release_capability()) { mutex_.unlock(); }

 private:
  friend class Condition;

  std::mutex mutex_;
};

/// Holds a mutex until its scope ends.
class THREAD_SAFETY(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) THREAD_SAFETY(acquire_capability(mutex)) : mutex_(mutex) { mutex.lock(); }
  /// Waits for `mutex` holding `turnstile`, so that a thread that takes it again and again cannot starve the others.
  Lock(Mutex& mutex, Mutex& turnstile) THREAD_SAFETY(acquire_capability(mutex)) : mutex_(mutex) {
    turnstile.lock();
    mutex.lock();
    turnstile.unlock();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() THREAD_SAFETY(release_capability()) { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

/// A condition variable. A predicate that reads guarded fields is written `[&]() REQUIRES(mutex_) { ... }`.
class Condition {
 public:
  void notify_one() { condition_.notify_one(); }
  void notify_all() { condition_.notify_all(); }

  template <typename Predicate>
  void wait(Mutex& mutex, Predicate holds) REQUIRES(mutex) {
    Borrowed borrowed(mutex.mutex_);
    condition_.wait(borrowed.lock, holds);
  }

  /// False if the predicate still does not hold after `longest`.
  template <typename Length, typename Predicate>
  bool wait_for(Mutex& mutex, Length longest, Predicate holds) REQUIRES(mutex) {
    Borrowed borrowed(mutex.mutex_);
    return condition_.wait_for(borrowed.lock, longest, holds);
  }

 private:
  /// The caller's lock, in the form that the standard library wants.
  struct Borrowed {
    explicit Borrowed(std::mutex& held) : lock(held, std::adopt_lock) {}
    ~Borrowed() { lock.release(); }

    std::unique_lock<std::mutex> lock;
  };

  std::condition_variable condition_;
};

}  // namespace outboxd
