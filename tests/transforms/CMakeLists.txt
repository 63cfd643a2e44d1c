hone_test(transforms_test
  USES hone_transforms hone_test_support
  SOURCES
    attach_loss_test.cc
    batch_axis_test.cc
    differentiate_test.cc
    fold_batch_norm_test.cc
    lowering_test.cc
    operators_train_test.cc
    promote_parameters_test.cc
    run_model.cc
    training_graph_test.cc
)
