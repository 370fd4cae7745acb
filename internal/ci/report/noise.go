package report

import (
	"regexp"
	"strings"
)

// Marks say how the number that follows is compared. They are control characters, which no cause holds.
const (
	// markLine is a line of a source file, which tells two causes of one failure apart, and is free to move.
	markLine = "\x01"
	// markCount, markTime, markError and markRelative are measurements that vary with random inputs or with the machine.
	markCount    = "\x02"
	markTime     = "\x03"
	markError    = "\x04"
	markRelative = "\x05"
)

const (
	months     = `(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	sourceFile = `\.(c|cc|cpp|cxx|C|cu|cuh|hip|h|hh|hpp|hxx|ipp|icc|inl|tcc|cl|f|F|f90|F90|go|py|pyx|rs|java|kt|scala|jl|js|ts|rb|sh|pl|pm|t|cmake|txt|mlir|ll)`
	dataFile   = `\.(csv|tsv|jsonl?|xml|dat)\b`
	timeKeys   = "0s|0 s|0m|0 m|0ns|0 ns|0us|0 us|µs"
	timeUnit   = ` ?(ns|us|µs|ms|s|secs?|(milli|micro)?seconds?|mins?|minutes?)\b`
	memoryUnit = ` ?(bytes?|[kmgt]i?b?|b)\b`
	amount     = `\d[\d,]*(\.\d+)?(e[-+]?\d+)?`
	// idNumber follows a word such as "thread".
	idNumber = `([_ ]?(?:id|index|number))?( ?[=:#-] ?| T?|\(|\[)?\d+([.,-]\d+)*\b`
	// hostName is a name with a number, as a cluster gives its machines.
	hostName = `[a-z][a-z-]*\d[\w-]*(\.[a-z][\w-]*)*`
	// hostAndProcess is [host:pid], and not a slice or [size: 41].
	hostAndProcess = `\[(` + hostName + `: ?\d+|[a-zA-Z][\w.-]*(: ?\d{4,}|(: ?\d+){2,}))\]`
)

// noiseRule replaces what differs between two runs of one failure.
type noiseRule struct {
	// The keys are looked for in a line as folded gives it.
	keyedPattern
	with string
	// unless keeps a whole line as it is, and except one match.
	unless, except *regexp.Regexp
}

func noise(keys, pattern, with string) noiseRule {
	return noiseRule{keyedPattern: withKeys(keys, pattern), with: with}
}

func (r noiseRule) unlessLine(pattern string) noiseRule {
	r.unless = regexp.MustCompile(pattern)
	return r
}

func (r noiseRule) exceptMatch(pattern string) noiseRule {
	r.except = regexp.MustCompile(pattern)
	return r
}

const (
	// comparison is in a line whose numbers are what the test is about.
	comparison = `(?i)\b(got|want(ed)?|expected|actual|which is|should|vs|mismatch|checksum|hash|crc\d*|mask|flags)\b|[=!]=`
	// notHost are the words with a number that name a type, an architecture or a part of a test.
	notHost = `(?i)(^|[ '\[])(u?int|float|double|half|complex|bfloat|[bt]f|fp|[fiuv]|sm_?|gfx|sha|md|crc|utf|ipv|x|arm|aarch|avx|cuda|python|gcc|clang|[ahlt]|mi|` +
		`case|test|check|layer|conv|step|stage|phase|pass|level|dim|axis|input|output|arg|row|col|item|sample|batch|error|code|kernel|shard|part|line|size)-?\d+[a-z]?([^\w-]|$)`
)

// noiseRules are in the order of replacement.
var noiseRules = []noiseRule{
	// Identifiers of machines and cards.
	noise("0-|a-|b-|c-|d-|e-|f-", `(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, "<uuid>"),
	noise("id|gpu-", `(?i)((?:actor|worker|node|task|job|owner|request|session|trace|container)[_ ]?id\W{1,3})[0-9a-f]{12,}\b|\b(GPU-)[0-9a-f]{8,}\b`, "$1$2<uuid>"),
	noise("000:", `\b[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(\.\d)?\b`, "<address>"),
	noise("buildid", ` ?\(BuildId: \w+\)`, ""),
	noise(".so.", `\.so(\.\d+)+`, ".so").unlessLine(missingFile.pattern.String()),
	noise("nccl version", `NCCL version [\w.+]+`, "NCCL version"),

	// Dates and times.
	noise("0000-00-|0000/00/", `\b(19|20)\d\d[-/]\d\d[-/]\d\d([T _]\d\d[:-]\d\d([:-]\d\d([.,]\d+)?)?(Z| ?[+-]\d\d:?\d\d)?|-\d{4})`, "<time>"),
	noise("0000-00-|0000/00/", `\b(19|20)\d\d[-/]\d\d[-/]\d\d\b`, "<time>").unlessLine(comparison),
	noise("0:00:00", `\b((Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(`+months+` +\d\d?|\d\d?[- ]`+months+`[- ]\d{4}),?( \d{4})? \d\d?:\d\d:\d\d( [A-Z]{2,4}\b)?( \d{4})?`, "<time>"),
	noise("0:00:00", `\b([IWEF])\d{3,8} \d\d:\d\d:\d\d\.\d+( +\d+\b)?`, "$1 <time>"),
	noise("0:00:00", `(^|[^\w:])(\d\d[-/]\d\d([-/]\d{2,4})? )?\d\d?:\d\d:\d\d([.,]\d+)?\b`, "$1<time>"),
	noise("0.000000|000000000.0", `\b1[5-9]\d{8}\.\d+\b|\[ *\d+\.\d{6}\]`, "<time>").unlessLine(comparison),
	noise("000] ", `^\[ *\d+\.\d{3,}\] `, "<time> "),
	noise("0000000000", `(?i)\b(timestamp|time|date -d @)([ =:]*)1[5-9]\d{8,17}\b|\b1[5-9]\d{8} \(unix time\)`, "<time>"),
	noise("000 us:", `: \d{6,} us:`, ": <time>:"),

	// How long something ran is noise, unless that is what failed.
	noise(timeKeys, `(?i)(\b(after|in|for|elapsed|took|time|duration)\W{1,3}|\()(\d+(\.\d+)?[hm])*\d+(\.\d+)?`+timeUnit, "$1<duration>").
		unlessLine(`(?i)\b(limit|budget|threshold|exceed\w*|allowed|slow\w*|expected|want|max(imum)?|than|assert\w*|must|should|too|under|over|above|below|at most|target|baseline)\b| [<>]=? `),
	noise(timeKeys, `(?i)\b(after|in|for|elapsed|took|lasted|time|latency|duration)(\W{1,3}|\W{1,3}(?:was|is|of) )(\d+(\.\d+)?`+timeUnit+`)`, "$1$2"+markTime+"$3"),
	// Where ctest's line only names a test, its place in the run is no part of the failure.
	noise("test ", `^(\d+/\d+ +)?Test +#\d+: (.+?) \.*(.*?)( [\d.]+ sec)?$`, "Test $2 $3"),
	noise("not ok ", `^not ok \d+( -)?`, "not ok"),

	// Frames and lines.
	noise("#0|0x", `^(frame )?#\d+:? |^(\[ ?\d+\]|\d+) +(0x[0-9a-f]+ |(\S+\(\S*\)))|^@ +0x[0-9a-f]+ `, "<frame> $4"),
	noise("::", `^\d+: (0x[0-9a-f]+ - )?|::h[0-9a-f]{16}\b`, ""),
	noise("<frame> 0x", `^<frame> 0x[0-9a-f]+ (in )?`, "<frame> "),
	noise("0x", `(\+ ?)0x[0-9a-f]+|\[0x[0-9a-f]{4,}\]( in |$)|^(\S+\()\{?0x.*\)$`, "$1$3<address>$2"),
	noise(":0|(0|line 0|l0", `(`+sourceFile+`"?(:|\(|, line |, L| line ))(\d+)([:,]\d+)?`, "${1}"+markLine+"$4"),
	noise(" 0", `(\w`+sourceFile+` )(\d+)$`, "${1}"+markLine+"$3"),
	noise("line", `(?i)(\bline[ :=#]{1,5})(\d+)`, "${1}"+markLine+"$2").unlessLine(dataFile + `\W{1,3}line \d|line \d+ (of|in) \S+` + dataFile),
	noise("0):|0).", `^(\w+\()(\d+)\)\.*:`, "${1}"+markLine+"$2):"),
	noise("x~|!~|^~", `\b([a-z]+:)(\d+)('\d+)?( [X!^]~)`, "${1}"+markLine+"$2$4"),
	noise("0 ", `^(\d+) \|`, markLine+"$1 |"),

	// Addresses.
	noise("0x|@", `\b0x(0000)?([57][0-9a-fA-F]{11}|[fa]{3}[0-9a-f]{9}|c000[0-9a-f]{6})\b|@ ?(0x[0-9a-f_]+|[0-9a-f]{6,})\b`, "<address>"),
	noise("0x", `(?i)\b(at|by|addr|address|pc|ip|bp|sp|\w*ptr|pointer|handle|request|comm|stream|queue|channel|ctx|context|\w*buf(f|fer)?|tid|thread|object|this|agent|src|dst)([ =:]+)0x[0-9a-f]+`, "$1$3<address>"),
	noise("0x", `\b0x([1-9a-f][0-9a-f]{4,5}[08]|(0000)?[1-9a-fA-F][0-9a-fA-F]{8,11})\b`, "<address>").unlessLine(comparison),
	noise("0000", `\b0000(0[1-9A-F]|7F|00[1-9A-F])[0-9A-F]{9,10}\b`, "<address>").unlessLine(comparison).exceptMatch(`^\d+$`),
	// A pointer among the bytes that gtest prints of an object, and as the id of a Python object.
	noise(" 00-00", `\b(\w\w-\w\w ){2}\w\w-(5[56]|7F) 00-00`, "<address>"),
	noise("id='0", `\bid='\d{14,15}'`, "<address>"),

	// Hosts.
	noise("0.0|localhost|::", `(\b\d{1,3}(\.\d{1,3}){3}\b|\blocalhost\b|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\])(\]?:\d+|<\d+>)?`, "<host>").
		unlessLine(`(?i)\bversion:? v?\d+(\.\d+){3}`),
	noise(":0|: 0|[[0|process [", hostAndProcess+`|\[\[\d+,\d+\],\d+\]|\bprocess \[\d+,\d+\]`, "<host>"),
	noise("0 [0", `(^|\s)[\w-]+(\.[\w-]+)*:\d+:\d+ \[\d+\]`, "$1<host>"),
	noise(".com|.org|.net|.edu|.gov|.ch|.de|.fr|.uk|.local|.internal|.cluster", `(?i)\b[a-z][\w-]*(\.[\w-]+)*\.(com|org|net|edu|gov|ch|de|fr|uk|local|internal|cluster)(:\d+)?([^\w.(]|\.?$)`, "<host>$4").
		exceptMatch(`^(self\.|\D+\.(net|local|internal|cluster)\W?$)`).unlessLine(`https?://[a-z.-]+/`),
	noise("host|node|running at|srun| named ", `(?i)\b(on (?:host|node|a \S+ named)|(?:host|node)(?:name)? ?[=:]|running at|srun: error:) ?[\w.-]+`, "$1 <host>").
		exceptMatch(`[=:] ?[\d.-]+$|(?i:node)\W+([A-Z][a-z]|conv|layer)`),
	noise("host | on |from | to |peer |server |machine |node ", `\b([Hh]ost|on|from|to|peer|server|machine|[Nn]ode) '?[a-z][a-z-]*\d[a-z\d-]*(\.[a-z][a-z\d-]{2,})*'?(:\d+)?([^\w.(]|\.?$)`, "$1 <host>$4").
		exceptMatch(notHost + `|^(on|from|to) '?[a-z]+\d[a-z]?\W?$`),
	noise("cancelled at", `(STEP|JOB) \S+ ON \S+`, "$1 <id> ON <host>"),
	noise("node|host|worker|runner|nid0", `(?i)\b[a-z-]*(node|host|worker|runner|\bnid)[-_]?\d+[\w-]*(:\d+)*([^\w.]|\.?$)`, "<host>$3"),
	noise(":|]", `^(\[`+hostName+`\] |[a-z][a-z\d]*(-[a-z\d]+)*(-\d+|\d\d+)(\.[a-z]{3,})*: )`, "<host> ").exceptMatch(notHost),
	noise("test |pid ", `^(\.\. )?\S+( pid \d+: |:? Test \w+ failure)`, "<host>$2"),

	// Processes, threads and devices.
	noise("==0", `==\d+==`, "==<id>=="),
	noise("<address> t", `<address> T\d+\b`, "<address> <id>"),
	noise(markLine, `(line .\d+:) +\d+ ([A-Z])`, "$1 <id> $2"),
	noise("thread '", `(thread '.*') \(\d+\)`, "$1"),
	noise("block|thread|group|item|l id|l_id", `(?i)\b(block|thread|work[- ]?(?:group|item)|(?:global|local)[_ ]id)(Idx|_id| id)?\W{0,3}[(\[]\d+(, ?\d+){1,2}[)\]]`, "$1 <id>").
		unlessLine(`(?i)\bgrid\W{0,3}[(\[]\d+,`),
	noise(", warp ", `\bsm \d+`, "sm <id>"),
	noise("pid|tid|lwp|proc|thread|goroutine|task|job|stepid|port|worker|warp|lane|stream|idx",
		`(?i)(\b|_)(pid|tid|lwp|proc(?:ess)?|thread|goroutine|tasks?|job|stepid|port|worker|warp|lane|stream|(?:block|thread)Idx\.[xyz])`+idNumber, "$1$2 <id>").
		exceptMatch(`(?i)tasks[=:]`).unlessLine(`(failed|unable) to process \d`),
	noise("pool-0", `\bpool-\d+-thread`, "thread"),
	// Beside "cpu=8", "gpu=41" is a result.
	noise("gpu|dev|cuda:|hip:|xpu:|ordinal|card|nvidia|renderd",
		`(?i)(\b|_)(gpu|(?:cuda|rocm)?dev(?:ice)?(?:\(id)?|visible_devices|(?:cuda|hip|xpu):|ordinal|card|nvidia|renderD)`+idNumber, "$1$2 <id>").
		exceptMatch(`\.\d|[=:] ?\d{3}| -\d|(?i:nvidia) `).unlessLine(`(?i)(^|[\s,(])(cpu\w* ?[=:]?|(host|ref\w*) ?[=:]) ?-?\d`),
	noise("rank", `(?i)(\b|_)(rank)( ?[=:#] ?| )?\d+\b`, "$1$2 <id>").unlessLine(`(?i)(tensor|shape|matrix|array|expected|must|got) .{0,20}rank|rank \d+ (tensor|array|matrix)`),
	noise("gw|mlx|_tp|_pp|_dp|pe 0|_bfc|lambda$", `(\bgw|\bmlx\d_|_[TPD]P|\bPE |\bGPU_|\$Lambda\$)\d+(_bfc|/0x\w+)?\b`, "$1<id>"),
	noise("seed|random_state|rng|shuffle", `(?i)((?:seed(?:ed)?|random_state|\brng|PRNGKey|test\.shuffle)(?: (?:was|is|of|to|with|value|used))*\W{1,4})(0x[0-9a-f]+|\d+)`, "$1<seed>"),
	noise("tmp|temp", `\b(tmp|temp)[._-]?\w{6,}`, "<tmp>").exceptMatch(`^[a-z_]{0,10}$|^temp[a-z]|^te?mp_[a-z_]{8,}$`),

	// Memory: how much is free, and which thread came first to an overrun, are the machine's.
	noise("tried to allocate", `Tried to allocate .*`, "Tried to allocate <amount>").exceptMatch(`[Ee]rror`),
	noise("bytes", `\d[\d,]* bytes (after|before|inside|to the (left|right) of)\b`, "<amount> $1"),

	// Statistics of arrays that differ.
	noise("at index|at indices", `(?i)(difference.* at index) \([\d, ]*\)`, "$1"),
	noise("mismatch", `(?i)(mismatch\w*(?: elements)?: )(\d+ ?/ ?\d+)( \([\d.e-]+%\))?`, "${1}"+markCount+"$2"),
	noise("rel_|rel |rel.|relative", `(?i)(\b(?:max|maximum|greatest|largest)[ ._]rel(?:ative)?[ ._](?:diff|err)[a-z_ ]*\W{1,3})(\d)`, "${1}"+markRelative+"$2"),
	noise("max|greatest|largest|mean|rms", `(?i)(\b(?:max|maximum|greatest|largest|mean|rms)[ ._]?(?:abs(?:olute)?[ ._]?)?(?:diff|err)[a-z_ ]*[ =:(]{1,3})(\d+[.e])`, "${1}"+markError+"$2"),
}

var (
	outOfMemory = withKeys("memory|oom|alloc|exhausted", `out.?of.?(device.?)?memory|\boom\b|memoryerror|memoryallocation|bad_alloc|resource_exhausted|`+
		`(cannot|could not|can't|couldn't|failed to|unable to) (cuda )?[cm]?alloc|\b[cm]?alloc\w* (of .* )?fail|(cuda|hip)malloc\w* fail|(not enough|insufficient) (\w+ )?memory|free memory .* less than`)
	// memoryAmount may be followed by its share of the whole.
	memoryAmount = noise("", `(?i)(\b(?:free|total|used|available|requested|size|bytes|alloc\w*)\W{1,3})`+amount+`(`+memoryUnit+`)?|`+
		`\b(`+amount+` ?/ ?)?`+amount+memoryUnit+`( \([\d.]+\))?|[\d.]+ ?%`, "$1<amount>")

	// What stands between these is a side of a comparison, and so a value, whatever it looks like.
	beforeOperand = withKeys("got|want|expected|actual|which is|but was|assert|left:|right:|==|!=|) =|vs",
		`(\b(got|want(ed)?|expected|actual|which is|but was|assert)|^(left|right):|[=!]=|\) =|\bvs\.?)[ :=<'"(\[]*([\d/-]{10})?$`)
	afterOperand = regexp.MustCompile(`^[>'")\]]* ?[=!]= `)
)

// folded is a text in lower case, with 0 for each digit.
func folded(text string) string {
	out := []byte(text)
	for i, c := range out {
		if 'A' <= c && c <= 'Z' {
			out[i] = c - 'A' + 'a'
		} else if '0' <= c && c <= '9' {
			out[i] = '0'
		}
	}
	return string(out)
}

// withoutNoise replaces the noise in one line, and marks the numbers that are not compared exactly.
func withoutNoise(line string) string {
	if strings.Contains(line, "/") {
		line = withLastingPaths(line)
	}
	if !strings.ContainsAny(line, digits) && !strings.Contains(line, "tmp") && !strings.Contains(line, "host") && !strings.Contains(line, "node") {
		return line
	}
	lower := folded(line)
	for i := range noiseRules {
		rule := &noiseRules[i]
		if !rule.hasKey(lower) {
			continue
		}
		if replaced := rule.apply(line); replaced != line {
			line, lower = replaced, folded(replaced)
		}
	}
	return line
}

func (r *noiseRule) apply(line string) string {
	matches := r.pattern.FindAllStringSubmatchIndex(line, -1)
	if matches == nil || r.unless != nil && r.unless.MatchString(line) {
		return line
	}
	var out []byte
	end := 0
	for _, match := range matches {
		if !r.keeps(line, match[0], match[1]) {
			out, end = r.pattern.ExpandString(append(out, line[end:match[0]]...), r.with, line, match), match[1]
		}
	}
	return string(out) + line[end:]
}

// keeps tells whether a match is a value after all. Addresses and made-up names never are, and a sanitizer's == compares nothing.
func (r *noiseRule) keeps(line string, start, end int) bool {
	const near = 32
	if r.except != nil && r.except.MatchString(line[start:end]) {
		return true
	}
	return !strings.Contains(r.with, "<address>") && r.with != "<tmp>" && !strings.HasPrefix(line, "==") &&
		(beforeOperand.matches(folded(line[max(start-near, 0):start])) || afterOperand.MatchString(line[end:]))
}
