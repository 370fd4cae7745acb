package fakegithub

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxNodes is the most that one page of a connection holds.
const maxNodes = 100

// compareRef answers Ref.compare, with the commits that $head has and $ref lacks, and their parents.
func (c *call) compareRef(request graphQLRequest) (any, error) {
	name := request.text("owner") + "/" + request.text("name")
	r := c.server.repoNames[fold(name)]
	if r == nil || r.private && !c.token.covers(r) {
		message := fmt.Sprintf("Could not resolve to a Repository with the name '%s'.", name)
		return object{"data": object{"repository": nil}, "errors": []object{{"type": "NOT_FOUND", "message": message}}}, nil
	}
	answer := func(ref any) object { return object{"data": object{"repository": object{"ref": ref}}} }
	tip, head := r.branches[strings.TrimPrefix(request.text("ref"), "refs/heads/")], r.resolve(request.text("head"))
	switch {
	case tip == "":
		return answer(nil), nil
	case head == nil:
		return answer(object{"compare": nil}), nil
	}
	ahead := r.git.Between(tip, head.ID)
	from, _ := strconv.Atoi(request.text("after"))
	from = min(max(from, 0), len(ahead))
	to := min(from+maxNodes, len(ahead))
	oid := func(id gitmem.ID) object { return object{"oid": id} }
	nodes := lists.MapNonNil(ahead[from:to], func(commit *gitmem.Commit) object {
		return object{"oid": commit.ID, "parents": object{"nodes": lists.MapNonNil(commit.Parents, oid)}}
	})
	return answer(object{"compare": object{
		"aheadBy": len(ahead), "behindBy": len(r.git.Between(head.ID, tip)), "baseTarget": oid(tip),
		"commits": object{"nodes": nodes, "pageInfo": object{"hasNextPage": to < len(ahead), "endCursor": strconv.Itoa(to)}},
	}}), nil
}
