package ci

import (
	"fmt"
	"testing"
)

func rightsOf(s RunSpec) string {
	secrets := []string{"no secrets", "some secrets", "all secrets"}[s.Secrets()]
	return fmt.Sprintf("%s, cache %q, share %q, ignores paths %t", secrets, s.CacheScope(), s.Share(), s.IgnoresPaths())
}

func specOf(origin Origin, kind Kind, heads ...Head) RunSpec {
	s := NewRunSpec(Owner{Origin: origin, Number: 12}, kind, nil, Checkout{Repository: Repository{ID: 7}, Heads: heads})
	s.Requester = "Ada"
	return s
}

func TestRightsFollowTheOriginAndTheCode(t *testing.T) {
	admin, thread, precheck := specOf(OriginAdmin, KindTest), specOf(OriginThread, KindTest, Head{}), specOf(OriginThread, KindPrecheck, Head{})
	unmerged := admin
	unmerged.Unmerged = true
	for _, test := range []struct {
		spec RunSpec
		want string
	}{
		{thread, `some secrets, cache "7-pr-12", share "person/ada", ignores paths false`},
		{precheck, `no secrets, cache "", share "precheck/ada", ignores paths false`},
		{specOf(OriginMergeGroup, KindTest, Head{}), `some secrets, cache "7-merge-group-12-0", share "merge-group", ignores paths false`},
		{specOf(OriginIB, KindTest), `all secrets, cache "7-ib", share "ib", ignores paths true`},
		{admin, `all secrets, cache "7-admin", share "person/ada", ignores paths true`},
		{unmerged, `some secrets, cache "", share "person/ada", ignores paths true`},
		{specOf(OriginAdmin, KindTest, Head{}), `some secrets, cache "", share "person/ada", ignores paths false`},
		{admin.LimitedTo(admin), rightsOf(admin)},
		{admin.LimitedTo(thread), rightsOf(unmerged)},
		{admin.LimitedTo(precheck), `no secrets, cache "", share "precheck/ada", ignores paths true`},
	} {
		if got := rightsOf(test.spec); got != test.want {
			t.Errorf("%+v:\n got %s\nwant %s", test.spec, got, test.want)
		}
	}
}

func TestAnUnknownOriginGetsNothing(t *testing.T) {
	for _, origin := range []Origin{"", "unheard-of"} {
		s := specOf(origin, KindTest)
		if got, want := rightsOf(s), fmt.Sprintf(`no secrets, cache "", share %q, ignores paths false`, origin); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if s.Owner.Thread() != 0 || s.Owner.IB() != 0 || origin.Rules().KeepsPassedTests {
			t.Errorf("%q has a listener, or keeps its tests", origin)
		}
	}
}

// A pull request would otherwise take the verdict of another origin's run for that of its own.
func TestNoTwoOriginsShareAListenerOrAName(t *testing.T) {
	for a, first := range origins {
		for b, second := range origins {
			if a != b && (first.Name == second.Name || first.Listener == second.Listener && first.Listener != NoListener) {
				t.Errorf("%s and %s do", a, b)
			}
		}
	}
}
