package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// finishCommands gives every command the same help, argument errors and completion.
func finishCommands(root *cobra.Command) {
	root.Version = currentVersion().String()
	root.SetVersionTemplate("{{.Version}}\n")
	root.Example = "  pleasetest demo\n  pleasetest init\n  pleasetest run local"
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	walkCommands(root, func(cmd *cobra.Command) {
		switch {
		case cmd.Name() == "help":
			cmd.Example, cmd.Args = "  pleasetest help run local", knownTopic
		case cmd.HasParent() && cmd.Parent().Name() == "completion":
			cmd.Example = fmt.Sprintf("  %s > pleasetest.%s", cmd.CommandPath(), cmd.Name())
		case cmd.HasSubCommands():
			finishGroup(cmd)
		case cmd.Args != nil && cmd.Args(cmd, nil) == nil && cmd.Args(cmd, []string{"word"}) != nil:
			cmd.Args = noArguments
		}
	})
	// After the walk, as a group's examples are those of its commands.
	walkCommands(root, inheritExamples)
	addCompletions(root)
}

// finishGroup makes a misspelt command an error, where cobra would print the help and exit 0.
func finishGroup(group *cobra.Command) {
	if !group.Runnable() {
		group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	group.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return unknownCommand(cmd, args[0])
	}
}

func unknownCommand(group *cobra.Command, name string) error {
	next := fmt.Sprintf("see `%s --help`", group.CommandPath())
	if guess, ok := spelling.Closest(name, lists.Map(group.Commands(), (*cobra.Command).Name)); ok {
		next = fmt.Sprintf("did you mean `%s %s`?", group.CommandPath(), guess)
	}
	return fmt.Errorf("unknown command %.60q; %s", name, next)
}

func knownTopic(help *cobra.Command, args []string) error {
	found, rest, err := help.Root().Find(args)
	if err == nil && len(rest) > 0 {
		return unknownCommand(found, rest[0])
	}
	return err
}

// noArguments does not repeat the argument, which may be a token.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("`%s` takes only flags; see `%[1]s --help`", cmd.CommandPath())
	}
	return nil
}

func inheritExamples(group *cobra.Command) {
	if group.Example == "" {
		group.Example = output.Join("\n", lists.Map(group.Commands(), func(cmd *cobra.Command) string {
			first, _, _ := strings.Cut(cmd.Example, "\n")
			return first
		})...)
	}
}

// commandGroup makes a command that only holds others.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}

// arguments asks for least to most arguments. Otherwise it says what to give, with the command's first example.
func arguments(least, most int, ask string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) >= least && len(args) <= most {
			return nil
		}
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		example, _, _ = strings.Cut(example, " > ")
		return fmt.Errorf("%s, as in `%s`", ask, example)
	}
}

func oneArgument(what string) cobra.PositionalArgs { return arguments(1, 1, "name one "+what) }
