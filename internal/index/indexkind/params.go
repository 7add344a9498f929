package indexkind

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// Params is a kind's struct of settings, in which zero asks for the default. A field is
// an int from 1 on, a uint64, a float64, a string, a []string, a *bool, or a *int in which
// 0 is no limit. Flags, --explain and the templates are made from the fields' tags:
//
//	json     the name, with omitempty or omitzero
//	help     what it means
//	value    what stands for a text in the help. A URI or a FILE is read by the workers.
//	choices  the values, between commas, if they are few
//	only     the types that use it, between commas, if several share the struct
//	tuning   "true" if it changes nothing in what is written
type Params interface {
	// IndexType returns the kind's name.
	IndexType() string
}

// The settings that the jobs know by name.
const (
	ModelSetting  = "model"
	MetricSetting = "metric"
)

// Param describes one field of a kind's [Params].
type Param struct {
	Name, Help, Value string
	Choices           []string
	// Default has the field's type. If it is zero, Help says what the default is.
	Default any
	Tuning  bool
}

// IsPath reports whether the setting names a file.
func (p Param) IsPath() bool { return p.Value == "URI" || p.Value == "FILE" }

// Describe returns the settings that a kind uses.
func Describe(kind Kind) (all []Param) {
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
	for field, value := range reflect.ValueOf(kind.Params()).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if only := list(field.Tag.Get("only")); !field.IsExported() || name == "-" || len(only) > 0 && !slices.Contains(only, Name(kind)) {
			continue
		}
		all = append(all, Param{
			Name: name, Help: field.Tag.Get("help"), Value: field.Tag.Get("value"), Choices: list(field.Tag.Get("choices")),
			Default: value.Interface(), Tuning: field.Tag.Get("tuning") == "true",
		})
	}
	return all
}

// Settings are the fields of some [Params] by name, as they travel to the workers.
// They are never changed in place.
type Settings map[string]json.RawMessage

// NewSettings returns those fields of a JSON object that a kind's Params have too,
// and that are not zero.
func NewSettings(kind Kind, object any) (Settings, error) {
	params := reflect.New(reflect.TypeOf(kind.Params())).Interface()
	data, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(data, params)
	}
	if err != nil {
		return nil, errclass.Usagef("the settings do not suit a %s index: %w", Name(kind), err)
	}
	return SettingsOf(params), nil
}

// SettingsOf returns the fields of a kind's Params.
func SettingsOf(params any) Settings { return recode[Settings](params) }

// ParamsOf undoes [SettingsOf].
func ParamsOf[P Params](s Settings) P { return recode[P](s) }

func recode[T any](from any) (to T) {
	if err := json.Unmarshal(Encode(from), &to); err != nil {
		panic(err) // NewSettings has refused what does not fit
	}
	return to
}

// Text returns a setting that is a string, or else "".
func (s Settings) Text(name string) (text string) {
	_ = json.Unmarshal(s[name], &text)
	return text
}

// WithText returns a copy with one setting changed. An empty text removes it.
func (s Settings) WithText(name, text string) Settings {
	changed := Settings{}
	maps.Copy(changed, s)
	if changed[name] = Encode(text); text == "" {
		delete(changed, name)
	}
	return changed
}

// CheckCount refuses a setting that is neither zero nor from 1 to most.
func CheckCount(what string, n, most int) error {
	if n < 0 || n > most {
		return errclass.Usagef("%s must be from 1 to %d, not %d", what, most, n)
	}
	return nil
}
