package manifest

import (
	"cmp"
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
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"
)

//go:embed crd.yaml
var crdYAML []byte

// routingSchema is built on first use, because the controller runs from the same binary and never needs it.
var routingSchema = sync.OnceValues(func() (*schema.Structural, *spec.Schema) {
	var crd apiextensionsv1.CustomResourceDefinition
	utilruntime.Must(yaml.Unmarshal(crdYAML, &crd))
	var props apiextensions.JSONSchemaProps
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	structural, err := schema.NewStructural(&props)
	utilruntime.Must(err)
	return structural, structural.ToKubeOpenAPI()
})

// checkSchema does the API server's steps for a new routing except the CEL rules, and writes the defaults into the object.
// Each problem starts with its field. The API server's own packages for defaults and validation would link the CEL interpreter.
func checkSchema(routing object) []string {
	structural, openAPI := routingSchema()
	problems := checkMetadata(routing)
	problems = append(problems, unknownFields(pruning.PruneWithOptions(routing, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}))...)
	applyDefaults(routing, structural)

	var invalid []error
	for _, err := range newValidator(openAPI, "", new(int)).Validate(routing).Errors {
		invalid = append(invalid, fieldError(err))
	}
	return append(problems, describe(invalid)...)
}

// validator stops after maxProblems errors, because the library takes quadratic time to remove duplicate errors.
type validator struct {
	*validate.SchemaValidator
	// found counts the errors. It is shared by the validators of an object and of all its parts.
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

// applyDefaults sets the schema's defaults. It treats a null field as missing, except inside free-form values.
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

// fieldError rewords a schema error to resemble the API server's message.
func fieldError(err error) error {
	invalid, ok := errors.AsType[*openapierrors.Validation](err)
	if !ok {
		// The error for a number that does not fit its format already names the field.
		return err
	}
	path := field.NewPath(strings.TrimPrefix(invalid.Name, "."))
	detail := strings.TrimPrefix(err.Error(), invalid.Name+" in body ")
	switch invalid.Code() {
	case openapierrors.RequiredFailCode:
		return field.Required(path, "")
	case openapierrors.EnumFailCode:
		var choices []string
		for _, choice := range invalid.Values {
			choices = append(choices, fmt.Sprint(choice))
		}
		return field.NotSupported(path, invalid.Value, choices)
	case openapierrors.TooLongFailCode:
		// Quoting a value that is too long would hide the cause.
		return field.Invalid(path, field.OmitValueType{}, detail)
	default:
		return field.Invalid(path, invalid.Value, detail)
	}
}

func checkMetadata(resource object) []string {
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(resource, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return []string{describeDecoding("metadata", err)}
	}
	meta = cmp.Or(meta, &metav1.ObjectMeta{})
	meta.Namespace = cmp.Or(meta.Namespace, metav1.NamespaceDefault)
	// Keep two controller references at most: the library builds an error that quotes the first one for each further one.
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
			// The library suggests generateName, which works only with an API server.
			err.Detail = ""
		}
	}
	return append(unknownFields(unknown), describe(invalid)...)
}
