package manifest

import (
	_ "embed"
	"errors"
	"fmt"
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
	openAPI    *validate.SchemaValidator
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
	return &compiledSchema{structural, validate.NewSchemaValidator(structural.ToKubeOpenAPI(), nil, "", strfmt.Default)}, nil
}

// check takes the API server's steps for a new routing up to the CEL rules, and leaves its
// defaults in the object. Each problem starts with its field.
func (s *compiledSchema) check(routing object) []string {
	delete(routing, "status")
	problems := checkMetadata(routing)
	problems = append(problems, unknownFields(pruning.PruneWithOptions(routing, s.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}))...)
	applyDefaults(routing, s.structural)

	var invalid []error
	for _, err := range s.openAPI.Validate(routing).Errors {
		invalid = append(invalid, fieldError(err))
	}
	return append(problems, describe(invalid)...)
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
	invalid := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	for _, err := range invalid {
		if err.Field == "metadata.name" && err.Type == field.ErrorTypeRequired {
			// The library suggests generateName, which takes a server.
			err.Detail = ""
		}
	}
	return append(unknownFields(unknown), describe(invalid)...)
}
