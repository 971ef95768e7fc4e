package manifest

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"
)

//go:embed crd.yaml
var crdYAML []byte

// routingSchema is compiled on first use, because the controller shares the program and never needs it.
var routingSchema = sync.OnceValues(compileSchema)

type compiledSchema struct {
	structural *schema.Structural
	openAPI    *spec.Schema
}

func compileSchema() (*compiledSchema, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crdYAML, &crd); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	return &compiledSchema{structural, structural.ToKubeOpenAPI()}, nil
}

// check takes the API server's steps for a new routing up to the CEL rules, and leaves its
// defaults in the object. Each problem starts with its field.
func (s *compiledSchema) check(routing object) []string {
	problems := checkMetadata(routing)
	problems = append(problems, unknownFields(pruning.PruneWithOptions(routing, s.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}))...)
	applyDefaults(routing, s.structural)

	var invalid []error
	for _, err := range enough(newValidator(s.openAPI, "", new(int)).Validate(routing).Errors) {
		invalid = append(invalid, fieldError(err))
	}
	return append(problems, describe(invalid)...)
}

// validator stops once it has found enough, because the library compares each error with all before it.
type validator struct {
	*validate.SchemaValidator
	// found is shared by the validators of an object and of all its parts.
	found *int
}

func newValidator(s *spec.Schema, path string, found *int) validate.ValueValidator {
	return validator{validate.NewSchemaValidator(s, nil, path, strfmt.Default, func(o *validate.SchemaValidatorOptions) {
		o.NewValidatorForField = func(_ string, s *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return newValidator(s, path, found)
		}
		o.NewValidatorForIndex = func(_ int, s *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return newValidator(s, path, found)
		}
	}), found}
}

func (v validator) Validate(value any) *validate.Result {
	before := *v.found
	if before > maxProblems {
		return &validate.Result{}
	}
	result := v.SchemaValidator.Validate(value)
	*v.found = before + len(result.Errors)
	return result
}

// applyDefaults treats a null field as a missing one, outside free-form values.
func applyDefaults(o object, s *schema.Structural) {
	for name, property := range s.Properties {
		if o[name] == nil && property.Default.Object != nil {
			o[name] = property.Default.Object
		}
	}
	for name, value := range o {
		property, known := s.Properties[name]
		if s.AdditionalProperties != nil {
			property, known = *s.AdditionalProperties.Structural, true
		}
		if !known {
			continue
		}
		switch value := value.(type) {
		case nil:
			delete(o, name)
		case object:
			applyDefaults(value, &property)
		case []any:
			for _, item := range value {
				if item, ok := item.(object); ok && property.Items != nil {
					applyDefaults(item, property.Items)
				}
			}
		}
	}
}

// fieldError words a schema error much as the API server does.
func fieldError(err error) error {
	broken, ok := errors.AsType[*openapierrors.Validation](err)
	if !ok {
		// A number that does not fit its format has its field in the message.
		return err
	}
	path := field.NewPath(strings.TrimPrefix(broken.Name, "."))
	detail := strings.TrimPrefix(err.Error(), broken.Name+" in body ")
	switch broken.Code() {
	case openapierrors.RequiredFailCode:
		return field.Required(path, "")
	case openapierrors.EnumFailCode:
		var choices []string
		for _, choice := range broken.Values {
			choices = append(choices, fmt.Sprint(choice))
		}
		return field.NotSupported(path, broken.Value, choices)
	case openapierrors.TooLongFailCode:
		// The value would bury the message.
		return field.Invalid(path, field.OmitValueType{}, detail)
	default:
		return field.Invalid(path, broken.Value, detail)
	}
}

func checkMetadata(resource object) []string {
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(resource, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return []string{describeDecoding("metadata", err)}
	}
	if meta == nil {
		meta = &metav1.ObjectMeta{}
	}
	if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	// Each controller after the first gets a message that quotes them all, and one will do.
	controllers := 0
	meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, func(owner metav1.OwnerReference) bool {
		if owner.Controller == nil || !*owner.Controller {
			return false
		}
		controllers++
		return controllers > 2
	})
	invalid := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	for _, err := range invalid {
		if err.Field == "metadata.name" && err.Type == field.ErrorTypeRequired {
			// The library suggests generateName, which takes a server.
			err.Detail = ""
		}
	}
	return append(unknownFields(unknown), describe(invalid)...)
}
