// Package examples holds the example configurations, for programs and tests
// that must work in any directory.
package examples

import _ "embed" // for the files below

// CMS is cms/pleasetest.yaml: a project that works as CMS does with cms-bot.
//
//go:embed cms/pleasetest.yaml
var CMS []byte

// Minimal is minimal/pleasetest.yaml: a small project that signs with reviews.
//
//go:embed minimal/pleasetest.yaml
var Minimal []byte
