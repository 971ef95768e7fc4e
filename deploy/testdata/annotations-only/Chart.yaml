apiVersion: v2
name: annotations-only
description: A chart that has a value for its pods' annotations, and none for their labels.
version: 1.0.0
