package filter

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// jsonKey names the values under one key of a JSON column.
type jsonKey struct{ column, key string }

// nodeReader sets row i from a part of a document, which may be missing.
type nodeReader func(out *vector, i int, node jsonb.Node) error

func readNodes(t arrow.DataType, documents *expr, find func(root jsonb.Node) jsonb.Node, read nodeReader) (*expr, error) {
	return perRow(t, func(out *vector, in []vector, i int) error {
		document := in[0].texts[i]
		node := find(jsonb.Root(unsafe.Slice(unsafe.StringData(document), len(document))))
		if err := node.Err(); err != nil {
			return err
		}
		return read(out, i, node)
	}, documents)
}

func atPath(t arrow.DataType, read nodeReader) builder {
	return func(in []*expr) (*expr, error) {
		path, err := jsonb.ParsePath(in[1].constant.texts[0])
		if err != nil {
			return nil, err
		}
		return readNodes(t, in[0], func(root jsonb.Node) jsonb.Node { return root.At(path) }, read)
	}
}

// underKey takes a key that is a number for a place in an array too.
func underKey(t arrow.DataType, in []*expr, read nodeReader) (e *expr, key string, err error) {
	text, err := cast(in[1], stringType, false)
	if err != nil {
		return nil, "", err
	}
	key = text.constant.texts[0]
	e, err = readNodes(t, in[0], func(root jsonb.Node) jsonb.Node { return root.Member(key) }, read)
	return e, key, err
}

func jsonGet(in []*expr) (*expr, error) {
	e, _, err := underKey(arrow.BinaryTypes.LargeBinary, in, func(out *vector, i int, node jsonb.Node) error {
		if !node.Exists() {
			return errNull
		}
		out.texts[i] = view(node.Document())
		return nil
	})
	if err == nil {
		e.isJSON = true
	}
	return e, err
}

var errJSONDecimal = errors.New("a number that JSON stores as a decimal is not supported in a filter")

// atKey makes a function that converts a scalar, and gives null for anything else.
func atKey(t arrow.DataType, convert func(out *vector, i int, node jsonb.Node, value jsonb.Value) error) builder {
	return func(in []*expr) (*expr, error) {
		e, key, err := underKey(t, in, func(out *vector, i int, node jsonb.Node) error {
			switch value, err := node.Value(); {
			case err != nil:
				return err
			case value.Type == jsonb.Decimal:
				return errJSONDecimal
			case value.Type == jsonb.Null, value.Type == jsonb.Container:
				return errNull
			default:
				return convert(out, i, node, value)
			}
		})
		if err == nil && in[0].column != "" {
			e.underKey = jsonKey{in[0].column, key}
		}
		return e, err
	}
}

func floatOf(value jsonb.Value) (_ float64, ok bool) {
	switch value.Type {
	case jsonb.Boolean:
		return float64(value.Int), true
	case jsonb.String:
		return parseFloat(view(value.Text), 64)
	}
	return value.Float, true
}

func jsonFloat(out *vector, i int, _ jsonb.Node, value jsonb.Value) error {
	x, ok := floatOf(value)
	if !ok {
		return errNull
	}
	out.floats[i] = x
	return nil
}

func jsonInt(out *vector, i int, _ jsonb.Node, value jsonb.Value) (err error) {
	switch value.Type {
	case jsonb.Boolean, jsonb.Integer:
		out.ints[i] = value.Int
		return nil
	case jsonb.String:
		if out.ints[i], err = strconv.ParseInt(view(value.Text), 10, 64); err == nil {
			return nil
		}
	}
	x, ok := floatOf(value)
	if x = math.Round(x); !ok || !(x >= -0x1p63 && x < 0x1p63) {
		return errNull
	}
	out.ints[i] = int64(x)
	return nil
}

func jsonBool(out *vector, i int, _ jsonb.Node, value jsonb.Value) error {
	if value.Type != jsonb.String {
		out.truths[i] = truthOf(value.Int != 0 || value.Float != 0)
		return nil
	}
	word := view(value.Text)
	if !isASCII(word) {
		return errNull
	}
	switch strings.ToLower(word) {
	case "true", "yes":
		out.truths[i] = yes
	case "false", "no":
	default:
		return errNull
	}
	return nil
}

func jsonString(out *vector, i int, node jsonb.Node, value jsonb.Value) error {
	if value.Type == jsonb.String {
		out.texts[i] = view(value.Text)
		return nil
	} else if math.IsNaN(value.Float) || math.IsInf(value.Float, 0) {
		return errors.New("json_get_string of a number that is not finite is not supported")
	}
	return jsonText(out, i, node)
}

func jsonText(out *vector, i int, node jsonb.Node) error {
	if !node.Exists() {
		return errNull
	}
	text, err := node.AppendText(nil)
	out.texts[i] = view(text)
	return err
}

func jsonExists(out *vector, i int, node jsonb.Node) error {
	out.truths[i] = truthOf(node.Exists())
	return nil
}

func jsonLength(out *vector, i int, node jsonb.Node) error {
	length, isArray := node.Len()
	if !isArray {
		return errNull
	}
	out.ints[i] = int64(length)
	return nil
}

// jsonArrayContains compares JSON texts, so '1' finds both 1 and "1".
func jsonArrayContains(in []*expr) (*expr, error) {
	if in[2].constant == nil || in[2].isNullConstant() || !ofClass(stringClass, intClass, boolClass)(in[2]) {
		return nil, errors.New("the value of json_array_contains must be a constant string, integer or boolean")
	}
	value, err := cast(in[2], stringType, false)
	if err != nil {
		return nil, err
	}
	bare := value.constant.texts[0]
	quoted := `"` + bare + `"`
	return atPath(boolType, func(out *vector, i int, node jsonb.Node) (err error) {
		var text []byte
		for element := range node.Elements() {
			if text, err = element.AppendText(text[:0]); err != nil {
				return err
			} else if string(text) == bare || string(text) == quoted {
				out.truths[i] = yes
				break
			}
		}
		return nil
	})(in)
}
