package conflict

// CheckAppend decides whether rows written for the schema that was read still fit.
func (r Race) CheckAppend() error {
	for _, was := range r.Read.Manifest.Fields {
		if err := r.checkValuesFit(was); err != nil {
			return err
		}
	}
	for _, now := range r.Latest.Manifest.Fields {
		if r.Read.field(now.Id) != nil {
			continue
		}
		// Only a whole column that may be null can be left out of a fragment.
		if (now.ParentId == -1 && !now.Nullable) || r.Read.field(now.ParentId) != nil {
			return conflictf("field %q was added, and the new rows have no value for it", now.Name)
		}
	}
	return nil
}
