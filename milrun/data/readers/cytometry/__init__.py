"""Single cells: AnnData, and the FCS files of flow and mass cytometers."""
