description: Fifteen methods on cnn with 100 labels, where labels alone leave little to gain
methods: [ccgan, structured_gan, triangle_gan, triple_gan, enhanced_tgan, margin_gan, r3_cgan,
          mean_teacher, pi_model, deep_label_propagation, noisy_student, mixmatch, fixmatch,
          flexmatch, freematch]
datasets: mnist
labels: 100
seeds: 0-2
