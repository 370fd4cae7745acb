package queue

import (
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func storedOwner(o ci.Owner) store.RunOwner {
	return store.RunOwner{Kind: string(o.Origin), RepositoryID: o.RepositoryID, Number: o.Number, Sequence: o.Sequence}
}

func ownerOf(run store.Run) ci.Owner {
	o := run.Owner
	return ci.Owner{Origin: ci.Origin(o.Kind), RepositoryID: o.RepositoryID, Number: o.Number, Sequence: o.Sequence}
}

func specOf(run store.Run) (ci.RunSpec, error) {
	spec, err := decode[ci.RunSpec](run.Spec)
	spec.Owner, spec.Requester, spec.Urgent = ownerOf(run), run.Requester, run.Urgent
	return spec, err
}
