package pydata

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	maxNesting = 100
	// maxDepth bounds imports, calls and chains of operators together.
	maxDepth = 1000
	// maxSteps counts expressions, and each item or stretch of text that one handles.
	maxSteps     = 3_000_000
	bytesPerStep = 16
)

// Root is where the files believe that they are, as in __file__.
const Root = "/checkout"

// limitError is the panic that ends all reading.
type limitError struct{ error }

func tooDeep(at Pos) limitError {
	return limitError{fmt.Errorf("%s: brackets, blocks, calls or imports are nested too deeply", at)}
}

// Reader reads modules that may import one another.
type Reader struct {
	// ReadFile returns a file's text with lines that end in "\n", or fs.ErrNotExist.
	ReadFile func(name string) (string, error)
	// Path lists the directories in which a module is looked for.
	Path []string
	// Report is told of each line that cannot be read, and of repeated keys.
	Report func(at Pos, text string)
	// Assumed holds values for names that are imported from a missing module.
	Assumed map[string]Value

	modules      map[string]*Module
	err          error
	steps, depth int
	at           Pos
	uncertainty
}

// Module is a file that was read.
type Module struct {
	Pos
	scope *scope
	// gap is set once the module may have names that are not known.
	gap *Unknown
}

type scope struct {
	values map[string]Value
	// assigned has the line on which each name was first given a value.
	assigned map[string]Pos
	parent   *scope
	module   *Module
	globals  []string
	results  []Value
}

func (s *scope) child() *scope {
	return &scope{values: map[string]Value{}, parent: s, module: s.module}
}

func (s *scope) lookup(name string) Value {
	for ; s != nil; s = s.parent {
		if v := s.values[name]; v != nil {
			return v
		}
	}
	return nil
}

// Get returns what a name holds, or nil if it surely does not exist.
func (m *Module) Get(name string) Value {
	if m.scope.values[name] == nil && m.gap != nil {
		return m.gap
	}
	return m.scope.values[name]
}

// Variables returns the names that the module assigns with "=", sorted.
func (m *Module) Variables() (names []Str) {
	for _, name := range slices.Sorted(maps.Keys(m.scope.assigned)) {
		names = append(names, Str{m.scope.assigned[name], name})
	}
	return names
}

// Err returns the limit that was passed, after which no value means anything.
func (r *Reader) Err() error { return r.err }

// Import returns a module, or nil if there is no such file.
func (r *Reader) Import(name string) (module *Module) {
	r.withinLimits(func() { module = r.load(name) })
	return module
}

// Call works out what a function returns.
func (r *Reader) Call(function Value, arguments ...Value) Value {
	var result Value = &Unknown{Pos: function.Where()}
	if f, ok := function.(*Function); ok {
		r.withinLimits(func() { result = r.callFunction(f.Pos, f, arguments) })
	}
	return result
}

func (r *Reader) withinLimits(work func()) {
	defer func() {
		cause := recover()
		if limit, ok := cause.(limitError); ok {
			r.err = limit.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	if r.err == nil {
		work()
	}
}

func (r *Reader) spend(steps int) {
	if r.steps += steps; r.steps > maxSteps {
		panic(limitError{fmt.Errorf("%s: the Python files take more than %d steps to work out; write the values plainly", r.at, maxSteps)})
	}
}

func (r *Reader) enter(at Pos) {
	r.at = at
	r.spend(1)
	if r.depth++; r.depth > maxDepth {
		panic(tooDeep(at))
	}
}

func (r *Reader) leave() { r.depth-- }

func (r *Reader) load(name string) *Module {
	if module, tried := r.modules[name]; tried {
		return module
	}
	if r.modules == nil {
		r.modules = map[string]*Module{}
	}
	r.modules[name] = nil
	for _, dir := range r.Path {
		file := path.Join(dir, strings.ReplaceAll(name, ".", "/")+".py")
		text, err := r.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		module := &Module{Pos: Pos{file, 1}}
		module.scope = &scope{module: module, assigned: map[string]Pos{}, values: map[string]Value{
			"__file__": Str{module.Pos, path.Join(Root, file)}, "__name__": Str{module.Pos, name},
		}}
		r.modules[name] = module
		r.include(module.scope, file, text, err)
		break
	}
	return r.modules[name]
}

// include works through a file's text, or through the error that came in its place.
func (r *Reader) include(s *scope, file, text string, err error) {
	r.spend(len(text) / 4)
	lines, fault := tokenize(text)
	block := parseBlock(file, lines, 0)
	if err != nil {
		fault = &syntaxError{1, err.Error()}
	} else if fault == nil {
		fault = foreignText(lines, block)
	}
	if fault != nil {
		r.forgetAll(s, r.unreadable(Pos{file, fault.line}, "the whole file", fault.cause))
		return
	}
	r.block(s, block)
}

// imports binds names, and tells whether the statement surely works or surely fails.
func (r *Reader) imports(s *scope, st *stmt) (works, fails bool) {
	if st.text == "" {
		return r.importModules(s, st), false
	}
	from := r.module(st.at, st.text)
	if st.names == nil {
		return r.importAll(s, st.at, from), false
	}
	works = true
	for _, b := range st.names {
		value := r.attribute(st.at, from, b.name)
		module, found := from.(*Module)
		fails = fails || found && module.Get(b.name) == nil
		if assumed := r.Assumed[b.name]; !found && assumed != nil {
			value = assumed
		}
		works = works && firstUnknown(value) == nil
		r.bind(s, b.as, value)
	}
	return works, fails
}

func (r *Reader) importModules(s *scope, st *stmt) (works bool) {
	works = true
	for _, b := range st.names {
		module := r.module(st.at, b.name)
		works = works && firstUnknown(module) == nil
		if first, _, dotted := strings.Cut(b.as, "."); dotted && firstUnknown(module) == nil && isBuiltin(first) {
			b.as, module = first, builtin{st.at, first}
		} else if dotted {
			b.as, module = first, &Unknown{st.at, []Value{module}}
		}
		r.bind(s, b.as, module)
	}
	return works
}

func (r *Reader) importAll(s *scope, at Pos, from Value) (works bool) {
	module, ok := from.(*Module)
	if !ok {
		r.forgetAll(s, r.unreadable(at, "an import of *", "the module is not in the checkout"))
		return false
	}
	if module.gap != nil {
		r.forgetAll(s, module.gap)
	}
	r.spend(len(module.scope.values))
	exported, limited := module.scope.values["__all__"]
	for _, name := range slices.Sorted(maps.Keys(module.scope.values)) {
		wanted, known := !strings.HasPrefix(name, "_"), true
		if limited {
			wanted, known = truth(r.contains(at, exported, Str{at, name}))
		}
		if value := module.scope.values[name]; !known {
			r.bind(s, name, either(at, s.values[name], value))
		} else if wanted {
			r.bind(s, name, value)
		}
	}
	return module.gap == nil
}

func (r *Reader) module(at Pos, name string) Value {
	if isBuiltin(name) {
		return builtin{at, name}
	}
	if module := r.load(name); module != nil {
		return module
	}
	return &Unknown{Pos: at}
}
