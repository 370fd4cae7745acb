// Package soak holds one test: people work on many pull requests while real
// servers, runners and the database are killed and restarted, disks fill up and GitHub misbehaves. Afterwards
// all that can be seen from outside is held against a model of the documented
// rules, which shares no code with the state machine.
//
// docs/developing/reliability.md has its flags and results.
package soak
