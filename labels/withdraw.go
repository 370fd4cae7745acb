package labels

// withdraw undoes what one comment or review still stands for. Each stamp stays,
// so that nothing older comes back. Runs that have started go on.
func (st *step) withdraw(source Source) {
	st.Queue = without(st.Queue, func(p pending) bool { return p.Stamp.source() == source })
	st.Runs = without(st.Runs, func(r run) bool { return r.is(RunWaiting) && r.Stamp.source() == source })
	if st.Merge.Asked.source() == source {
		st.Merge.Asked, st.Merge.By = stamp{}, person{}
	}
	if !st.isMerged() {
		st.withdrawSignatures(source)
	}
	st.withdrawFlags(source)
	st.withdrawSettings(source)
	st.withdrawQuarantines(source)
}

func (st *step) withdrawSignatures(source Source) {
	for i, r := range st.Runs {
		if r.Override.Stamp.source() == source {
			st.Runs[i].Override = override{Stamp: r.Override.Stamp}
		}
	}
	for category, signed := range st.Signatures {
		if signed.Stamp.source() == source {
			st.Signatures[category] = signature{Stamp: signed.Stamp}
		}
	}
	for category, a := range st.Assigned {
		st.setAssignment(category, a.Flag.withdraw(source))
	}
}

func (st *step) withdrawFlags(source Source) {
	for id, h := range st.Holds {
		h.Flag = h.Flag.withdraw(source)
		st.Holds[id] = h
	}
	for id, a := range st.Allowed {
		a.Flag = a.Flag.withdraw(source)
		st.Allowed[id] = a
	}
	for label, m := range st.Marks {
		m.Flag = m.Flag.withdraw(source)
		if m.Hidden.source() == source {
			m.Hidden = stamp{}
		}
		st.Marks[label] = m
	}
	st.Backport.Asks = without(st.Backport.Asks, func(ask backportAsk) bool { return ask.Stamp.source() == source })
}

func (st *step) withdrawSettings(source Source) {
	s := &st.Settings
	if s.Enable.Stamp.source() == source {
		s.Enable = enableSetting{Stamp: s.Enable.Stamp}
	}
	if s.Ignore.Stamp.source() == source {
		s.Ignore = ignoreSetting{Stamp: s.Ignore.Stamp}
	}
	if s.Block.Stamp.source() == source {
		s.Block = blockSetting{Stamp: s.Block.Stamp}
	}
}
