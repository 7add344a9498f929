package store

// SetListPage lets a test page through a short listing.
func SetListPage(size int) (restore func()) {
	old := listPage
	listPage = size
	return func() { listPage = old }
}
