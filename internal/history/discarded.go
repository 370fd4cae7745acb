package history

// Discarded is an event or a write that an admin gave up. Its Subject is the kind.
const Discarded Action = "discarded"
