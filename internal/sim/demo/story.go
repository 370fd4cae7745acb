package demo

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/wording"
)

const (
	author     = "gpu-signer"
	reviewer   = "externals-signer"
	nextBranch = "next"
	// goal is the label that the story must end with.
	goal = "fully-signed"
)

// step is a person's act, and what the bot must have done before the story goes on.
type step struct {
	// heading starts a new part of the story.
	heading string
	// act is nil where people only wait.
	act func(*player) error
	// reacts waits for a 👍 on the comment that act wrote.
	reacts bool
	// announces waits for one more of the bot's comments of this kind.
	announces string
	// builds waits for one more integration build to end.
	builds bool
	// has and lacks wait for a label to be there, and to be gone.
	has, lacks string
	// says waits for a text in one of the bot's comments.
	says string
	// night starts the integration build of nextBranch.
	night bool
}

// story is a ROCm update whose tests fail on the AMD card: always for a reason that
// it did not cause, and once also for one that it did.
func story() []step {
	pleaseTest := say(author, "please test")
	override := step{act: say(author, "ignore tests-rejected with ib-failure"), reacts: true, has: "tests-ib-failure", lacks: "tests-rejected"}
	rejected := step{announces: "result", has: "tests-rejected", lacks: "tests-started"}
	return []step{
		{heading: "An integration build (IB) finds what is broken already", builds: true},
		{
			heading:   "A pull request opens, and the bot says who has to sign",
			act:       open(branch, "Update ROCm to 6.3", "The new release, with its maths libraries.", rocm("6.3.1", "rocblas rocfft rocrand")),
			announces: "welcome", has: "externals-pending",
		},

		{heading: "A comment starts the tests, on every kind of card", act: say(author, "enable gpu"), reacts: true},
		{act: pleaseTest, reacts: true},
		rejected,

		{heading: "The failure is also in the IB, so a tester overrides it", act: say(author, "Not from this change.")},
		override,

		{
			heading:   "A push resets the tests, and the override with them",
			act:       forcePush(withFFTKernel(rocm("6.3.2", "rocblas rocfft rocrand"))),
			announces: "updated", has: "tests-pending", lacks: "tests-ib-failure",
		},
		{act: say(author, "Now on the latest patch release, with a test for rocfft.")},
		{act: pleaseTest, reacts: true},

		{
			heading: "A hold blocks the merge, while the tests run on",
			act:     say(author, "hold\n\nThe package has grown a lot. We may not need all of it."),
			reacts:  true, announces: "hold", has: "hold",
		},
		rejected,
		{says: "Whose fault it is"},

		{
			heading:   "One failure is new, so the author trims the change and lifts the hold",
			act:       forcePush(rocm("6.3.2", "rocrand")),
			announces: "updated", has: "tests-pending", lacks: "tests-rejected",
		},
		{act: say(author, "Only rocrand is left; the rest can wait.")},
		{act: say(author, "unhold"), reacts: true, lacks: "hold"},
		{act: pleaseTest, reacts: true},
		rejected,
		override,

		{heading: "The category's signer approves, and it is merged", act: say(author, "@"+reviewer+" this is ready for you.")},
		{act: say(reviewer, "+externals\n\nMuch smaller, thank you."), reacts: true, announces: "fully-signed", has: goal, lacks: "pending-signatures"},
		{act: pressMerge("release-manager"), has: goal},
		{heading: "The merge starts the next integration build", builds: true},
	}
}

// whoseFault is on a branch that is built only at night. One of its merges breaks a kernel, and then a card goes bad.
func whoseFault() []step {
	const culprit, bystander, revert = 3, 5, 6
	test := func(title, path string) []step {
		return []step{
			{act: open(nextBranch, title, "enable nvidia", map[string]string{path: title + "\n"}), announces: "welcome"},
			{act: say(author, "please test"), reacts: true},
		}
	}
	return slices.Concat([]step{
		{heading: "Another branch is built only at night, and passes", night: true, builds: true},
		{heading: "Three pull requests are merged into it, untested", act: land("Explain the recipes", "README", func(string) string { return "Each .spec file is a recipe.\n" })},
		{act: land("Trim the list of architectures", kernels, buildFor("vector_add", "sm_90", false))},
		{act: land("Update CUDA", "cuda.spec", nextVersion)},
		{heading: "A failure looks new, but the base has it too"},
	}, test("Add a licence", "LICENSE"), []step{
		{says: "also in the base", has: "tests-rejected"},
		{act: say(author, "ignore tests-rejected with ib-failure"), reacts: true, has: "tests-approved"},
		{heading: "The next night's build fails, and the bot names the culprit", night: true, builds: true},
		{act: turnTo(culprit), announces: wording.KindCulprit},
		{act: say(reviewer, "revert"), reacts: true, announces: wording.KindRevert},
		{act: turnTo(revert), announces: "welcome"},
		{act: pressMerge("release-manager")},
		{heading: "A card goes bad, and is caught", act: spoilACard},
		{act: turnTo(bystander)},
		{act: say(author, "please test"), reacts: true, lacks: "tests-ib-failure"},
		{says: "was done again elsewhere", has: "tests-approved"},
	})
}

func rocm(version, libraries string) map[string]string {
	return map[string]string{"rocm.spec": "version " + version + "\nlibraries hip rocm-smi " + libraries + "\n"}
}

// withFFTKernel adds a test whose kernel was not built for the MI300X.
func withFFTKernel(files map[string]string) map[string]string {
	files["tests/fft.txt"] = "fft_radix sm_90 gfx90a\n"
	return files
}
