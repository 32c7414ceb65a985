#pragma once

#include <pthread.h>

#include <new>

namespace tl::core {

/// This thread's own T. It is not a thread_local, because MinGW frees the memory of those before it
/// runs their destructors, and because a static registry runs ops after the main thread's are gone.
template <class T>
T& per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    if (pthread_key_create(&made, [](void* object) { delete static_cast<T*>(object); }) != 0)
      throw std::bad_alloc();
    return made;
  }();
  if (void* object = pthread_getspecific(key)) return *static_cast<T*>(object);
  auto* object = new T;
  pthread_setspecific(key, object);
  return *object;
}

/// A map in which this thread remembers lookups, so that a repeated call takes no lock. It is
/// emptied when it grows large, since its entries outlive their registries.
template <class Map>
Map& thread_cache() {
  constexpr std::size_t most_entries = 4096;
  Map& cache = per_thread<Map>();
  if (cache.size() > most_entries) cache.clear();
  return cache;
}

}  // namespace tl::core
