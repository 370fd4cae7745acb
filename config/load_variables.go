package config

import (
	"regexp"
	"slices"
	"strings"
)

var variablePattern = regexp.MustCompile(`^[A-Za-z_]\w{0,99}$`)

// variableSet holds names, and prefixes that end in "*".
type variableSet []string

var (
	// runnerVariables tell a job what it is and which cards are its own.
	runnerVariables = variableSet{
		"PLEASETEST_*", "CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
	}
	// systemVariables choose what code a shell, the loader or a common tool runs, or where it connects.
	systemVariables = variableSet{
		"PATH", "HOME", "SHELL", "USER", "LOGNAME", "PWD", "TMPDIR", "IFS", "ENV", "CDPATH", "GLOBIGNORE", "SHELLOPTS", "BASHOPTS",
		"PS4", "PROMPT_COMMAND", "ZDOTDIR", "BASH_*", "LD_*", "DYLD_*", "GCONV_PATH", "GLIBC_TUNABLES", "LOCPATH",
		"GIT_*", "SSH_*", "SSL_CERT_*", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
		"PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PERL5LIB", "PERL5OPT", "PERLLIB", "RUBYOPT", "RUBYLIB",
		"NODE_OPTIONS", "NODE_PATH", "JAVA_TOOL_OPTIONS", "GOFLAGS", "MAKEFLAGS",
	}
)

func (s variableSet) has(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(s, func(entry string) bool {
		prefix, isPrefix := strings.CutSuffix(entry, "*")
		return name == entry || isPrefix && strings.HasPrefix(name, prefix)
	})
}

// stageVariable checks a variable whose value the configuration gives.
func (l *loader) stageVariable(name text) string {
	switch {
	case !variablePattern.MatchString(name.V):
		l.Add(name.Pos, quote(name.V)+" is not the name of an environment variable", `use letters, digits and "_", and give a value as "NAME: value"`)
	case runnerVariables.has(name.V):
		l.Add(name.Pos, "the runner sets "+quote(name.V)+" itself", "choose another name")
	}
	return name.V
}

// commentVariable checks a variable whose value comes from a comment.
func (l *loader) commentVariable(name text) string {
	if systemVariables.has(name.V) {
		l.Add(name.Pos, quote(name.V)+" changes how programs run, so a comment must not set it", "choose a name of your own, and read it in the stage's script")
	}
	return l.stageVariable(name)
}
