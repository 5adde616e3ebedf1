package output

// SyncDir makes the entries of a directory durable, where that can be asked for.
func SyncDir(path string) error { return syncDir(path) }
