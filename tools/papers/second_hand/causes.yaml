- title: The networks on Musk and Fox
  text: |
    These sets leave 80 to 180 training bags, of which a network holds out 15% to choose its epoch. Training on all of them
    for 40 epochs gains 1 to 4 points, which is about the gap, except for mi-Net on Musk1. The table above keeps the defaults.
    These figures are from 2 × 10 folds with seed 1, the second with `validation_fraction: 0` and `max_epochs: 40`:

    | 15% held out / none | Musk1 | Musk2 | Fox |
    | --- | --- | --- | --- |
    | ABMIL | 87.2 / 90.8 | 84.4 / 87.3 | 55.8 / 58.8 |
    | mi-Net | 80.7 / 83.4 | 83.9 / 85.9 | 58.8 / 59.8 |

- title: miFV and miVLAD on Musk2
  text: |
    In the same study, the grid point that is best on the test folds is 2 to 4 points above the nested choice, and min-max
    scaling adds 1 to 2. Together they give 85.5 and 83.9, still 3 points short. We have not shown the cause of the rest.
