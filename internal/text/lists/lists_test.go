package lists

import (
	"strconv"
	"testing"
)

// An integration build's recipe hashes JSON, in which null and [] differ.
func TestMapOfNothingIsNil(t *testing.T) {
	if got := Map([]int{}, strconv.Itoa); got != nil {
		t.Errorf("Map = %#v, want nil", got)
	}
}
