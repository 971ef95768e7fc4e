package render

import (
	"bytes"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const maxFields = 3

// Difference names the first few fields in which two objects differ. It shows no values, because those may be secret.
func Difference(before, after solver.Object) string {
	was, _ := json.Marshal(before)
	is, _ := json.Marshal(after)
	fields := differingFields("", was, is)
	if len(fields) > maxFields {
		fields = append(fields[:maxFields], "more")
	}
	return strings.Join(fields, ", ")
}

func differingFields(path string, a, b json.RawMessage) (fields []string) {
	if bytes.Equal(a, b) {
		return nil
	}
	inA, inB := fieldsOf(a), fieldsOf(b)
	for _, name := range sets.List(sets.KeySet(inA).Union(sets.KeySet(inB))) {
		fields = append(fields, differingFields(strings.TrimPrefix(path+"."+name, "."), inA[name], inB[name])...)
	}
	if fields == nil {
		return []string{path}
	}
	return fields
}

// fieldsOf returns the fields of a JSON object, and nothing for any other value.
func fieldsOf(value json.RawMessage) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(value, &fields)
	return fields
}
