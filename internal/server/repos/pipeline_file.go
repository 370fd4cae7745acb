package repos

import (
	"cmp"
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/text/linemerge"
)

// ReadPipelineFile returns a file as a job will find it, with the heads merged in order onto the base.
// GitHub has no such commit, so the file is merged here. An error means only that GitHub did not tell.
func ReadPipelineFile(ctx context.Context, client *forge.Repo, path, base string, heads []ci.Head) (ci.FileVersion, error) {
	m := &fileMerge{client: client, path: path, commits: []string{base}, addedIn: base}
	var err error
	if m.entry, err = client.Entry(ctx, base, path); err != nil {
		return ci.FileVersion{}, err
	}
	for _, head := range heads {
		if err := m.add(ctx, head); err != nil || m.version.Fault != "" {
			return m.version, err
		}
		m.commits = append(m.commits, head.SHA)
	}
	if m.version.Text == nil {
		m.version.Text, m.version.Fault, err = m.read(ctx, m.entry)
	}
	return m.version, err
}

// fileMerge is one file in a merge that is under way.
type fileMerge struct {
	client *forge.Repo
	path   string
	// commits are the base, and the heads merged so far.
	commits []string
	// addedIn is the one of them that entry is from.
	addedIn string
	// entry is the file so far, unless lines have been merged: then that is version.Text.
	entry   forge.Entry
	version ci.FileVersion
}

func (m *fileMerge) is(entry forge.Entry) bool { return m.version.Text == nil && m.entry == entry }

func (m *fileMerge) add(ctx context.Context, head ci.Head) error {
	theirs, err := m.client.Entry(ctx, head.SHA, m.path)
	if err != nil || m.is(theirs) {
		return err
	}
	shared, err := m.sharedWith(ctx, head.SHA)
	if err != nil {
		return err
	}
	original, err := m.client.Entry(ctx, shared, m.path)
	if err != nil {
		return err
	}
	editedElsewhere := false
	if original.Kind == forge.EntryMissing {
		if editedElsewhere, err = m.editedUnderOldName(ctx, shared, head.SHA, theirs); err != nil {
			return err
		}
	}
	switch {
	case editedElsewhere:
		m.version.Fault = ci.FileConflicts
	case theirs == original:
		return nil
	case m.is(original):
		m.entry, m.addedIn = theirs, head.SHA
	default:
		err = m.mergeLines(ctx, original, theirs)
	}
	m.version.ChangedBy = append(m.version.ChangedBy, head.PullRequest)
	return err
}

// sharedWith returns the newest commit that a head shares with what is merged so far. Stacked pull requests share more than the base.
func (m *fileMerge) sharedWith(ctx context.Context, head string) (newest string, err error) {
	for _, commit := range m.commits {
		shared, err := m.client.MergeBase(ctx, commit, head)
		isNewer := newest == ""
		if err == nil && !isNewer && shared != newest {
			isNewer, err = m.client.IsAncestor(ctx, newest, shared)
		}
		if err != nil {
			return "", err
		}
		if isNewer {
			newest = shared
		}
	}
	return newest, nil
}

// editedUnderOldName tells whether one side has moved the file to its path, while the other changed it where it was.
// Git would carry that change over, into a file that the pull request may not even seem to touch.
func (m *fileMerge) editedUnderOldName(ctx context.Context, shared, head string, theirs forge.Entry) (bool, error) {
	mover, others := head, m.commits
	if theirs.Kind == forge.EntryMissing {
		mover, others = m.addedIn, []string{head}
	}
	if cmp.Or(theirs.Kind, m.entry.Kind) != forge.EntryFile || slices.Equal(others, []string{shared}) {
		return false, nil
	}
	former, known, err := m.client.FormerPath(ctx, shared, mover, m.path)
	if err != nil || former == "" {
		return !known, err
	}
	original, err := m.client.Entry(ctx, shared, former)
	for _, commit := range others {
		if err != nil {
			break
		}
		var now forge.Entry
		if now, err = m.client.Entry(ctx, commit, former); err == nil && now != original && now.Kind != forge.EntryMissing {
			return true, nil
		}
	}
	return false, err
}

// mergeLines is for a file that both sides have changed.
func (m *fileMerge) mergeLines(ctx context.Context, original, theirs forge.Entry) error {
	var texts [3][]byte
	for i, entry := range []forge.Entry{original, m.entry, theirs} {
		text, _, err := m.read(ctx, entry)
		if err != nil {
			return err
		}
		if texts[i] = text; text == nil {
			m.version.Fault = ci.FileConflicts
			return nil
		}
	}
	if m.version.Text != nil {
		texts[1] = m.version.Text
	}
	switch merged, clean := linemerge.Merge(string(texts[0]), string(texts[1]), string(texts[2])); {
	case !clean:
		m.version.Text, m.version.Fault = nil, ci.FileConflicts
	case len(merged) > config.MaxPipelineFileBytes:
		m.version.Text, m.version.Fault = nil, ci.FileIsTooLarge
	default:
		m.version.Text = append([]byte{}, merged...)
	}
	return nil
}

func (m *fileMerge) read(ctx context.Context, entry forge.Entry) (text []byte, fault ci.FileFault, err error) {
	switch {
	case entry.Kind == forge.EntryMissing:
	case entry.Kind == forge.EntryLink:
		fault = ci.FileIsLink
	case entry.Kind == forge.EntryDirectory:
		fault = ci.FileIsDirectory
	case entry.Size > config.MaxPipelineFileBytes:
		fault = ci.FileIsTooLarge
	default:
		text, err = m.client.Blob(ctx, entry)
	}
	return text, fault, err
}
