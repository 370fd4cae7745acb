package report

// weight orders the lines that may become a headline. It is their rank, corrected by what surrounds them.
// Below the weight of any rank are the lines that the baseline has, in the order of their ranks. Zero is for no line.
type weight int

const weightStep = 10

func weightOf(rank rank) weight { return weight(rank) * weightStep }

const (
	weightLastWords = weight(rankVague)*weightStep + 1
	// In a job's own output a failed test says more than an error that nothing ties to it, and less than one beside it.
	weightVerdict       = weight(rankError)*weightStep + weightStep/2
	weightBesideVerdict = weightVerdict + 1
)

// weigh is for the next line of a finder's output, of which part matters.
func (r *Reader) weigh(f *finder, rank rank, text, part string, number int) weight {
	f.inListing = f.inListing && (text == "" || text[0] == ' ') || hasAnyPrefix(text, "    def ", "    async def ", ">   ")
	if rank == rankNone {
		return 0
	}
	isBeside := number-f.line <= linesBefore
	switch novelty := r.noveltyOf(part); {
	case novelty == lineKnown, f.inListing && rank < rankCause:
		return weight(rank)
	case novelty == lineChanged && rank >= rankCause:
		return weightOf(rankVerdict)
	case novelty == lineChanged && rank >= rankVague:
		return weightOf(rankVague) - 1
	case f.inListing && rank == rankCause:
		return weightOf(rankCause) - 1
	case f.causes.ofJob && rank == rankVerdict:
		if isBeside && f.weight >= weightOf(rankCrash) {
			f.weight = max(f.weight, weightBesideVerdict)
		}
		return weightVerdict
	case isBeside && f.weight == weightVerdict && rank >= rankCrash:
		return max(weightOf(rank), weightBesideVerdict)
	}
	return weightOf(rank)
}
