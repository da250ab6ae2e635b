#pragma once

namespace outboxd {

class Store;

/// Seals the destinations with the store's current key, where that is new to the data, and wipes what they were before
/// from the database's files. Call it at start, before anything else reads the store. Cut short, it can be called
/// again.
void adopt_key(Store& store);

}  // namespace outboxd
