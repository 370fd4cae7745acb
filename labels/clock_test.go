package labels

import (
	"reflect"
	"regexp"
	"testing"
)

// A new wait is found by its name.
func TestNoWaitOutlastsAClockThatWasAhead(t *testing.T) {
	const now, ahead = 1_000_000, 2_000_000
	isWait := regexp.MustCompile(`(Retry|Again|Routed)At$|Wait$|(Doubt|Enqueued)\.Since$`)
	st := &step{reading: reading{state: state{Queue: make([]pending, 1)}}, now: now}
	waits := map[string]reflect.Value{}
	var find func(path string, v reflect.Value)
	find = func(path string, v reflect.Value) {
		switch {
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				find(path+"."+v.Type().Field(i).Name, v.Field(i))
			}
		case v.Kind() == reflect.Slice && v.Len() > 0:
			find(path, v.Index(0))
		// A recheck has no command, and so waits for no head.
		case isWait.MatchString(path) && path != ".Recheck.Answers.HeadWait":
			v.SetInt(ahead)
			waits[path] = v
		}
	}
	find("", reflect.ValueOf(&st.state).Elem())
	st.endFutureWaits()
	for path, v := range waits {
		if v.Int() != now {
			t.Errorf("%s is still in the future", path)
		}
	}
}
